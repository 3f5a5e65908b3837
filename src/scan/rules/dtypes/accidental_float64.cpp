#include <algorithm>

#include "scan/analysis/observed.h"
#include "scan/analysis/values.h"

namespace npuport::scan::rules::accidental_float64 {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "accidental-float64",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.1,
    .title = {"float64 from NumPy reaches the device", "NumPy 的 float64 进入设备"},
    .problem = {"NumPy's floats are float64 unless told otherwise, and many NPU operators reject "
                "float64.",
                "NumPy 的浮点数默认是 float64，而许多 NPU 算子不支持 float64。"},
    .steps = {"Narrow the tensor with `npu_compat.narrow()`, which makes it float32 on an NPU "
              "alone.\n"
              "If the values need all their digits, do that arithmetic on the host.",
              "用 `npu_compat.narrow()` 转换该张量，它只在 NPU 上降为 float32。\n"
              "若确实需要全部精度，请在主机上完成这部分计算。"},
    .before =
        "import numpy as np\n"
        "import torch\n"
        "sigmas = torch.from_numpy(np.linspace(1, 0, 50)).to(device)\n",
    .after =
        "import numpy as np\n"
        "import torch\n"
        "sigmas = npu_compat.narrow(torch.from_numpy(np.linspace(1, 0, 50))).to(device)\n",
    .python = check,
};

/// Whether the array's dtype is float64 by NumPy's default. One that asks for float64 means it.
static bool is_float64_by_default(const PythonFile& file, Node array) {
  return trace_tensor(file, array, [](const Call& call) -> std::optional<bool> {
    if (call.keyword("dtype") ||
        is_one_of(call.method, {"astype", "len", "tolist", "argsort", "argmax", "argmin"}))
      return false;
    if (!is_under(call.name, "numpy")) return std::nullopt;
    if (is_one_of(call.method, {"zeros", "ones", "empty"})) return !call.positional(1);
    if (is_one_of(call.method, {"linspace", "logspace", "geomspace", "eye", "rand", "randn",
                                "random", "uniform", "normal", "interp", "loadtxt", "hanning"}))
      return true;
    return std::nullopt;
  });
}

static bool asks_for_dtype(const PythonFile& file, Node array) {
  return trace_tensor(file, array, [](const Call& call) -> std::optional<bool> {
    return call.keyword("dtype") || call.method == "astype" ? std::optional(true) : std::nullopt;
  });
}

/// What the methods called on a new tensor do with it.
struct Fate {
  bool moves = false;
  bool casts = false;
};

static Fate fate_of(const PythonFile& file, const Call& making) {
  Fate fate{targets_accelerator(file, making)};
  for (Node node = making.node;; node = node.parent()) {
    const Node parent = node.parent();
    const bool goes_on = parent.is({"attribute", "subscript", "call"}) && parent.child(0) == node;
    if (!goes_on && !parent.is("parenthesized_expression")) {
      // A buffer or a parameter moves with its module.
      const Call* taker = file.call_taking(node);
      fate.moves |=
          taker && (taker->method == "register_buffer" || taker->name == "torch.nn.Parameter");
      return fate;
    }
    if (const Call* call = file.call_at(parent)) {
      fate.moves |= targets_accelerator(file, *call);
      fate.casts |= sets_dtype(file, *call) || makes_float64(file, *call);
    }
  }
}

static void check(PythonFile& file) {
  // A rejection where the source asks for no float64 comes from an array, wherever that was made.
  // In a program that computes in float64, a narrowed tensor would not match the others.
  const bool keeps_float64 = has_fix(file, "float64", "device-float64");
  const bool run_met_some = !keeps_float64 && file.run_rejected_anywhere({"float64"});
  for (const Call& call : file.calls) {
    if (!is_one_of(call.name,
                   {"torch.from_numpy", "torch.tensor", "torch.as_tensor", "torch.asarray"}))
      continue;
    const Call* taker = file.call_taking(call.node);
    if (call.keyword("dtype") || call.positional(1) ||
        (taker && taker->name == "npu_compat.narrow"))
      continue;

    const Node array = call.positional(0);
    const Fate fate = fate_of(file, call);
    const bool is_suspect =
        run_met_some && call.name == "torch.from_numpy" && !asks_for_dtype(file, array);
    if (fate.casts || !(is_suspect || (fate.moves && is_float64_by_default(file, array)))) continue;
    if (keeps_float64) {
      if (!imports_npu_compat(file))
        file.report(call.function, importing_npu_compat(call.name + " (float64)"));
      continue;
    }
    file.report(call.function, {.api = call.name + " (float64)",
                                .replacement = "float32",
                                .fix = pass_to("npu_compat.narrow", call.node),
                                .may_change_results = true});
  }
}

}  // namespace npuport::scan::rules::accidental_float64
