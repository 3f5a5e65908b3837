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
  std::vector<std::string_view> numbers = split(value, ',');
  std::ranges::transform(numbers, numbers.begin(), trim);
  return name == visible_devices && std::ranges::all_of(numbers, is_digits) &&
         !std::ranges::is_sorted(numbers, {},
                                 [](auto number) { return std::pair(number.size(), number); });
}

/// What the variable that `name` names is set to there. Null if it is not set.
static Node value_set(const PythonFile& file, Node name) {
  const Node holder = name.parent();
  if (holder.is("subscript") && holder.parent().is("assignment") && is_assigned(holder))
    return holder.parent()["right"];
  if (holder.is("pair") && name.field() == "key") return holder["value"];
  const Call* call = file.call_taking(name);
  const bool sets =
      call && is_one_of(call->method, {"setdefault", "putenv"}) && call->positional(0) == name;
  return sets ? call->positional(1) : Node();
}

/// Whether a second evaluation gives the same, as that of `pool.pop()` does not.
static bool is_repeatable(Node value) {
  for (const Node part : value.walk()) {
    if (part.is("call") && !is_one_of(after_last(part["function"].text(), '.'),
                                      {"str", "int", "join", "map", "range", "format"}))
      return false;
  }
  return true;
}

/// Sets `counterpart` to the same value. It needs no import, and so still comes before torch is
/// loaded. Empty where no edit can.
static Edits set_beside(const PythonFile& file, Node name, Node value,
                        const std::string& counterpart) {
  const Node holder = name.parent();
  if (holder.is("subscript")) {
    if (holder.parent()["type"]) return {};  // An annotated assignment has one target.
    return syntax::insert(holder.range().end,
                          concat({" = ", holder["value"].text(), "[", counterpart, "]"}));
  }
  if (!is_repeatable(value)) return {};
  if (holder.is("pair")) {
    if (!holder.parent().is("dictionary")) return {};
    return syntax::insert(holder.range().end, concat({", ", counterpart, ": ", value.text()}));
  }
  const Node call = name.ancestor({"call"});
  const std::uint32_t begin = call.range().begin;
  if (!call.parent().is("expression_statement") || !file.lines.starts_line(begin)) return {};
  return syntax::insert(begin,
                        concat({call["function"].text(), "(", counterpart, ", ", value.text(), ")",
                                file.lines.line_end(), file.lines.indent_at(begin)}));
}

static void check_python(PythonFile& file) {
  for (const Node string : file.strings) {
    const std::string_view name = string_body(string);
    if (!contains(name, "CUDA_") && !contains(name, "NCCL_")) continue;
    std::optional<Report> report = judge(file, name);
    if (!report) continue;

    if (const Node value = value_set(file, string)) {
      if (!report->verdict && !is_out_of_order(name, string_body(value)))
        report->fix = set_beside(file, string, value, quoted_like(string, report->replacement));
    } else if (name == visible_devices &&
               (file.call_taking(string) ||
                string.parent().is({"subscript", "comparison_operator"}))) {
      report->fix = syntax::replace(string.range(), "npu_compat.VISIBLE_DEVICES");
    } else {
      continue;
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
