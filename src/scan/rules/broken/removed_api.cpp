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
    .problem = {"The name is gone from the releases that torch_npu needs, so this fails on a GPU "
                "too.",
                "torch_npu 所需的版本中已没有该接口，因此在 GPU 上同样会失败。"},
    .steps = {"Use its successor.", "改用其后继接口。"},
    .before = "from torch._six import inf\n",
    .python = check,
};

static void report_if_removed(PythonFile& file, Node node, std::string_view name) {
  static const chips::Table& removed = chips::Table::get("scan/removed_names");
  if (!is_under(name, "torch") && !is_under(name, "numpy")) return;
  for (; contains(name, "."); name = before_last(name, '.')) {
    if (const chips::Row* row = removed.find(name, file.target())) {
      file.report(node,
                  {.api = std::string(name), .note = concat({name, " → ", (*row)["successor"]})});
    }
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
