#include "scan/analysis/device_strings.h"
#include "scan/analysis/guards.h"
#include "scan/analysis/values.h"

namespace npuport::scan::rules::device_test {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "device-test",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.03,
    .title = {"Test for a CUDA device", "判断是否为 CUDA 设备"},
    .problem = {"The test is false on an NPU, so the program silently takes its CPU path.",
                "该判断在 NPU 上为假，程序会静默地走 CPU 分支。"},
    .steps = {"Compare with `npu_compat.ACCELERATOR`, which is never \"cpu\".\n"
              "In an assertion, compare with `npu_compat.DEVICE`.\n"
              "Check that the branch holds nothing that only CUDA can run.",
              "改为与 `npu_compat.ACCELERATOR` 比较，它永远不是 \"cpu\"。\n"
              "断言中改为与 `npu_compat.DEVICE` 比较。\n"
              "确认该分支中没有只能在 CUDA 上运行的代码。"},
    .before =
        "assert x.device.type == \"cuda\"\n"
        "if x.is_cuda or \"cuda\" in device:\n"
        "    x = x.half()\n",
    .after =
        "assert x.device.type == npu_compat.DEVICE\n"
        "if npu_compat.on_accelerator(x) or npu_compat.ACCELERATOR in device:\n"
        "    x = x.half()\n",
    .python = check,
};

static void check_strings(PythonFile& file) {
  for (const DeviceString& found : find_device_strings(file)) {
    if (found.use != DeviceString::Use::test) continue;
    const Node string = found.string;
    const bool demands = is_demand(string);
    Report report{.api = std::string(string.text()), .replacement = "\"npu\""};
    if (literal(found.expression) == "cuda") {
      report.fix =
          syntax::replace(string.range(), demands ? "npu_compat.DEVICE" : "npu_compat.ACCELERATOR");
    } else if (string.ancestor({"case_pattern"})) {
      report.note =
          file.translate({"A pattern cannot hold an expression.", "match 模式中不能使用表达式。"});
    } else if (literal(found.expression) && !demands) {
      const std::string rest = concat({"{npu_compat.ACCELERATOR}", string_body(string).substr(4)});
      report.fix = syntax::replace(string.range(), "f" + quoted_like(string, rest));
    } else {
      report.fix = pass_to("npu_compat.get_device", found.expression);
    }
    file.report(string, std::move(report));
  }
}

/// Whether `x.is_cuda` is a flag that the project sets, rather than a tensor's property.
static bool is_own_flag(const PythonFile& file, Node attribute) {
  const Node object = attribute["object"];
  return object.text() == "self" || is_record(file, object) || attribute.field() == "function" ||
         is_assigned(attribute) || file.flow.sources(attribute).size() > 1;
}

static void check(PythonFile& file) {
  check_strings(file);
  if (!file.may_hold({"is_cuda"})) return;
  for (const Node name : file.tree.root().walk()) {
    if (name.field() != "attribute" || name.text() != "is_cuda") continue;
    const Node attribute = name.parent();
    if (is_own_flag(file, attribute)) continue;
    Report report{.api = ".is_cuda", .replacement = ".is_npu"};
    if (const Node object = attribute["object"];
        is_settings_object(object) && !is_tensor(file, object)) {
      // Its name suggests a flag, so the rewrite must be right for a flag and for a tensor.
      report.fix = syntax::wrap(
          attribute.range(), "(",
          concat({" or getattr(", object.text(), ", ",
                  attribute.ancestor({"string"}).text().ends_with('"') ? "'is_npu'" : "\"is_npu\"",
                  ", False))"}));
    } else {
      report.fix = attribute_as_call(
          attribute, is_demand(name) ? "npu_compat.on_device" : "npu_compat.on_accelerator");
    }
    file.report(name, std::move(report));
  }
}

}  // namespace npuport::scan::rules::device_test
