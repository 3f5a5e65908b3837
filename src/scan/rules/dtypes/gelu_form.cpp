#include "scan/analysis/values.h"

namespace npuport::scan::rules::gelu_form {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "gelu-form",
    .category = Category::operators,
    .impact = Impact::low,
    .effort = 0.1,
    .title = {"GELU in its tanh form", "tanh 形式的 GELU"},
    .problem = {"On most chips torch_npu drops GELU's `approximate` without a warning, and "
                "computes one form for both.",
                "在多数芯片上，torch_npu 会静默忽略 GELU 的 `approximate`，两种形式算出同一结果。"},
    .steps = {"Use `npu_compat.gelu()` or `npu_compat.GELU`. On an NPU they call "
              "`torch_npu.npu_gelu`, which honours it.",
              "改用 `npu_compat.gelu()` 或 `npu_compat.GELU`。"
              "在 NPU 上它们调用会遵循该参数的 `torch_npu.npu_gelu`。"},
    .observed = {"torch_npu drops this GELU's approximate='tanh', and computes one form for both.",
                 "torch_npu 忽略了此 GELU 的 approximate='tanh'，两种形式算出同一结果。"},
    .before =
        "from torch import nn\n"
        "activation = nn.GELU(approximate=\"tanh\")\n",
    .after =
        "from torch import nn\n"
        "activation = npu_compat.GELU(approximate=\"tanh\")\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    const bool is_module = call.name == "torch.nn.GELU";
    if (!is_module && call.name != "torch.nn.functional.gelu") continue;
    const Node form = call.argument(is_module ? 0 : 1, "approximate");
    if (!form || (form.is("string") && contains(form.text(), "none"))) continue;
    file.report(call.function,
                {.api = call.name,
                 .replacement = "torch_npu.npu_gelu",
                 .fix = syntax::replace(call.function.range(),
                                        is_module ? "npu_compat.GELU" : "npu_compat.gelu")});
  }
}

}  // namespace npuport::scan::rules::gelu_form
