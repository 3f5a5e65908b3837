#include "scan/python/replacements.h"

namespace npuport::scan::rules::implied_cuda {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "implied-cuda",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.03,
    .title = {"Function whose device defaults to CUDA", "默认作用于 CUDA 的函数"},
    .problem = {"With no device type given, the function looks at CUDA's state, and silently "
                "misses the NPU's.",
                "未给出设备类型时，该函数只查看 CUDA 的状态，会静默地忽略 NPU。"},
    .steps = {"Pass `npu_compat.ACCELERATOR` as the device type.",
              "把 `npu_compat.ACCELERATOR` 作为设备类型传入。"},
    .before =
        "import torch\n"
        "mixed = torch.is_autocast_enabled()\n"
        "scaler = torch.amp.GradScaler(enabled=mixed)\n",
    .after =
        "import torch\n"
        "mixed = npu_compat.is_autocast_enabled()\n"
        "scaler = torch.amp.GradScaler(enabled=mixed, device=npu_compat.ACCELERATOR)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (!is_under(call.name, "torch") || call.has_splat()) continue;
    Edits fix;
    if (is_one_of(call.name, {"torch.amp.GradScaler", "torch.GradScaler",
                              "torch.amp.grad_scaler.GradScaler"})) {
      if (!call.argument(0, "device"))
        fix = call.add_argument("device=npu_compat.ACCELERATOR", file.lines);
    } else if (call.name == "torch.random.fork_rng") {
      // An empty list of devices forks the CPU's generator alone.
      if (!call.argument(4, "device_type") && call.argument(0, "devices").text() != "[]") {
        fix = syntax::replace(call.function.range(), "npu_compat.fork_rng");
      }
    } else if (call.name == "torch.is_autocast_enabled" && !call.argument(0, "device_type")) {
      fix = syntax::replace(call.function.range(), "npu_compat.is_autocast_enabled");
    }
    if (fix.empty()) continue;
    file.report(call.function,
                {.api = call.name, .replacement = call.name + "(\"npu\")", .fix = std::move(fix)});
  }
  port_listed_names(file);
}

}  // namespace npuport::scan::rules::implied_cuda
