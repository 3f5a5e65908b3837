#include "scan/analysis/code.h"
#include "scan/configs/config_file.h"
#include "scan/libraries.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::library_setting {

static void check_python(PythonFile& file);
static void check_settings(ConfigFile& file);

extern const Rule rule{
    .name = "library-setting",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 1,
    .verdict = Verdict::advice,
    .title = {"Setting that selects CUDA kernels", "选用 CUDA 算子的配置项"},
    .problem =
        {"The setting loads a library's CUDA kernels, though the project need not import it.",
         "即使项目没有导入相应的库，该配置项也会加载它的 CUDA 算子。"},
    .steps = {"On an NPU, load weights that are not quantised, or quantise them with msModelSlim.\n"
              "In the place of an 8-bit or paged optimiser, use torch's own.",
              "在 NPU 上请加载未量化的权重，或用 msModelSlim 量化。\n"
              "8 位或分页优化器请换成 torch 自带的优化器。"},
    .before =
        "from transformers import TrainingArguments\n"
        "arguments = TrainingArguments(optim=\"paged_adamw_8bit\")\n",
    .python = check_python,
    .config = check_settings,
};

/// `key` is a keyword or a key with its value, or a class with none.
static std::optional<Report> judge(const File& file, std::string_view key, std::string_view value) {
  static const chips::Table& table = chips::Table::get("scan/library_settings");
  for (const chips::Row& row : table.rows()) {
    const bool is_key = row["keys"] == "*" || is_among(key, row.list("keys"));
    if (!is_key || (value.empty() ? !row["values"].empty()
                                  : !is_among(std::string_view(lower(value)), row.list("values"))))
      continue;
    const chips::Row* library = find_package(row["library"], file.target());
    return Report{
        .api = concat({key, key.empty() || value.empty() ? "" : "=", value}),
        .replacement = std::string((*library)["replacement"]),
        .note = concat({row["library"], ": ", note_on(*library, file.project.options.lang)})};
  }
  return std::nullopt;
}

static void check_python(PythonFile& file) {
  if (!file.may_hold({"8bit", "paged_", "gptq", "GPTQ", "awq", "Awq", "AWQ", "etq", "bgemm"}))
    return;
  const auto check = [&](Node at, std::string_view key, std::string_view value) {
    if (std::optional<Report> report = judge(file, key, value)) file.report(at, std::move(*report));
  };
  for (const Call& call : file.calls) {
    if (is_under(call.name, "transformers")) check(call.function, after_last(call.name, '.'), "");
  }
  for (const Node node : file.tree.root().walk()) {
    const Node parent = node.parent();
    if (!node.is({"string", "true"}) || node.next() ||
        !parent.is({"keyword_argument", "pair", "assignment", "default_parameter",
                    "typed_default_parameter"}))
      continue;
    const Node key = parent.child(0);
    const std::string_view value = node.is("true") ? node.text() : string_body(node);
    if (!value.empty()) check(node, key.is("string") ? string_body(key) : name_of(key), value);
  }
}

static void check_settings(ConfigFile& file) {
  for (const Setting& setting : file.settings) {
    if (setting.value.empty() || !may_select_library(concat({setting.key, " ", setting.value})))
      continue;
    if (std::optional<Report> report = judge(file, setting_key(setting.key), setting.value))
      file.report(setting.range, std::move(*report));
  }
}

}  // namespace npuport::scan::rules::library_setting
