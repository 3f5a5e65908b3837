#include "chips/table.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::removed_api {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "removed-api",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.1,
    .verdict = Verdict::broken,
    .title = {"Name that its library has removed", "已被库移除的接口"},
    .problem =
        {"The name is gone from the release that the port runs on. It is a blocker where the "
         "project pins a torch that still has it; otherwise it fails on a GPU too.",
         "移植所用的版本中已没有该接口。若项目固定的 torch 版本仍有该接口，它就是堵点；"
         "否则它在 GPU 上同样会失败。"},
    .steps = {"Use its successor.", "改用其后继接口。"},
    .before = "from torch._six import inf\n",
    .python = check,
};

static void report_if_removed(PythonFile& file, Node node, std::string_view name) {
  static const chips::Table& removed = chips::Table::get("scan/removed_names");
  const bool is_torch = is_under(name, "torch");
  if (!is_torch && !is_under(name, "numpy")) return;
  const Environment& environment = file.project.options.environment;
  const std::optional<chips::Version> target =
      is_torch ? file.target().torch : environment.newest_numpy;

  for (; contains(name, "."); name = before_last(name, '.')) {
    const chips::Row* row = removed.find(name, file.target());
    if (!row) continue;
    const chips::Version gone = chips::Version::parse((*row)["removed"]);
    if (target && *target < gone) continue;
    Report report{.api = std::string(name),
                  .replacement = std::string((*row)["successor"]),
                  .note = concat({name, " → ", (*row)["successor"]})};
    if (is_torch && environment.source_torch && *environment.source_torch < gone) {
      report.verdict = Verdict::open;
      report.note = concat({file.translate({"The port moves past the torch that removed it: ",
                                            "移植后的 torch 已不低于移除它的版本："}),
                            (*row)["removed"], "."});
    }
    file.report(node, std::move(report));
  }
}

static void check(PythonFile& file) {
  for (const Import& import : file.names.imports()) {
    // One under a condition or a try is there for older releases.
    if (import.statement.parent() == file.tree.root())
      report_if_removed(file, import.item, import.path);
  }
  for (const Reference& reference : file.references) {
    if (reference.import && !contains(reference.import->meaning, "."))
      report_if_removed(file, reference.node, reference.name);
  }
}

}  // namespace npuport::scan::rules::removed_api
