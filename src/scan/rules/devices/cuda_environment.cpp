#include <algorithm>

#include "chips/table.h"
#include "scan/analysis/code.h"
#include "scan/configs/config_file.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::cuda_environment {

static void check_python(PythonFile& file);
static void check_scripts(ConfigFile& file);

extern const Rule rule{
    .name = "cuda-environment",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.02,
    .title = {"CUDA or NCCL environment variable", "CUDA 或 NCCL 环境变量"},
    .problem = {"An NPU ignores the variable.", "NPU 会忽略该环境变量。"},
    .steps = {"Set its counterpart beside it, where it has one.\n"
              "List the devices in ASCEND_RT_VISIBLE_DEVICES in ascending order.",
              "若有对应的变量，则一并设置。\n"
              "ASCEND_RT_VISIBLE_DEVICES 中的设备编号必须升序排列。"},
    .before =
        "import os\n"
        "os.environ[\"CUDA_VISIBLE_DEVICES\"] = \"0,1\"\n",
    .after =
        "import os\n"
        "os.environ[\"CUDA_VISIBLE_DEVICES\"] = os.environ[\"ASCEND_RT_VISIBLE_DEVICES\"] = "
        "\"0,1\"\n",
    .python = check_python,
    .config = check_scripts,
};

constexpr std::string_view visible_devices = "CUDA_VISIBLE_DEVICES";

static bool names_variable(const PythonFile& file, std::string_view name) {
  return has_literal(file, name);
}

static bool names_variable(const ConfigFile& file, std::string_view name) {
  return std::ranges::find(file.settings, name, &Setting::key) != file.settings.end();
}

/// The report on a variable that is set, with no fix yet. Nothing if it is not CUDA's, or if the
/// file sets its counterpart too.
static std::optional<Report> judge(const auto& file, std::string_view name) {
  const chips::Row* row = chips::Table::get("scan/environment").find(name, file.target());
  if (!row && !name.starts_with("NCCL_") && !name.starts_with("TORCH_NCCL_")) return std::nullopt;
  Report report{.api = std::string(name), .replacement = row ? std::string((*row)["npu"]) : ""};
  if (row && names_variable(file, report.replacement)) return std::nullopt;
  if (!row || !row->flag("same_value")) report.verdict = Verdict::advice;
  return report;
}

/// Whether the value is a list of device numbers that an NPU would reject.
static bool is_out_of_order(std::string_view name, std::string_view value) {
  const std::vector<std::string_view> numbers = split(value, ',');
  return name == visible_devices && std::ranges::all_of(numbers, is_digits) &&
         !std::ranges::is_sorted(numbers, {},
                                 [](auto number) { return std::pair(number.size(), number); });
}

static void check_python(PythonFile& file) {
  for (const Node string : file.strings) {
    const std::string_view name = string_body(string);
    if (!contains(name, "CUDA_") && !contains(name, "NCCL_")) continue;
    std::optional<Report> report = judge(file, name);
    if (!report) continue;

    const Node lookup = string.parent();
    const Call* call = file.call_taking(string);
    const std::string counterpart = quoted_like(string, report->replacement);
    const bool is_stored =
        lookup.is("subscript") && lookup.parent().is("assignment") && is_assigned(lookup);
    if (!is_stored && !lookup.is("pair") &&
        !(call && is_one_of(call->method, {"setdefault", "putenv"}))) {
      if (name != visible_devices || !(call || lookup.is({"subscript", "comparison_operator"})))
        continue;
      report->fix = syntax::replace(string.range(), "npu_compat.VISIBLE_DEVICES");
    } else if (report->verdict || is_out_of_order(name, string_body(lookup.parent()["right"]))) {
      // It has no counterpart that takes the same value.
    } else if (is_stored) {
      // This needs no import, and so still comes before torch is loaded.
      report->fix = syntax::insert(lookup.range().end,
                                   concat({" = ", lookup["value"].text(), "[", counterpart, "]"}));
    } else if (lookup.is("pair") && lookup["value"].is({"string", "identifier", "attribute"})) {
      report->fix = syntax::insert(lookup.range().end,
                                   concat({", ", counterpart, ": ", lookup["value"].text()}));
    } else if (call && call->node.parent().is("expression_statement") &&
               file.lines.starts_line(call->node.range().begin)) {
      const Range range = call->node.range();
      report->fix = syntax::insert(
          range.begin,
          concat({call->function.text(), "(", counterpart, ", ", call->positional(1).text(), ")",
                  file.lines.line_end(), file.lines.indent_at(range.begin)}));
    }
    file.report(string, std::move(*report));
  }
}

static void check_scripts(ConfigFile& file) {
  for (const Setting& setting : file.settings) {
    std::optional<Report> report = judge(file, setting.key);
    if (!report) continue;
    const std::string_view assignment = setting.range.in(file.text);
    if (setting.kind == Setting::Kind::environment && !report->verdict &&
        !is_out_of_order(setting.key, setting.value)) {
      // ${CUDA_VISIBLE_DEVICES:-0} must be read before it is set, and so the copy goes first.
      report->fix = syntax::insert(
          setting.range.begin,
          concat({report->replacement, assignment.substr(setting.key.size()), setting.separator}));
    }
    file.report(setting.range, std::move(*report));
  }
}

}  // namespace npuport::scan::rules::cuda_environment
