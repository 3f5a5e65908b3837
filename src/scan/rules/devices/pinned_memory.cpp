#include "scan/analysis/guards.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::pinned_memory {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "pinned-memory",
    .category = Category::memory,
    .impact = Impact::low,
    .effort = 0.02,
    .title = {"Pinned memory with no test for a device", "未判断设备即使用锁页内存"},
    .problem = {"An NPU can pin memory, but the call raises on a host with no accelerator, where "
                "a port must run too.",
                "NPU 支持锁页内存，但在没有加速器的主机上该调用会报错，而适配后的代码也应能在那"
                "里运行。"},
    .steps = {"Pin only where there is an accelerator. A DataLoader does so by itself.",
              "仅在有加速器时锁页。DataLoader 会自行处理。"},
    .before =
        "import torch\n"
        "batch = batch.pin_memory()\n"
        "slots = torch.empty(8, pin_memory=True)\n",
    .after =
        "import torch\n"
        "batch = npu_compat.pin_memory(batch)\n"
        "slots = torch.empty(8, pin_memory=npu_compat.is_available())\n",
    .python = check,
};

static void check(PythonFile& file) {
  if (!file.may_hold({"pin_memory"})) return;
  for (const Call& call : file.calls) {
    const bool is_method = call.method == "pin_memory" && call.receiver && call.name.empty() &&
                           !call.node["arguments"].child(0);
    const bool is_factory =
        before_last(call.name, '.') == "torch" || call.method.starts_with("new_");
    const Node flag = is_factory ? call.keyword("pin_memory") : Node();
    if ((!is_method && !flag.is("true")) || is_behind_device_test(file, call.node)) continue;
    // A DataLoader calls the pin_memory() of a batch's class only where it can pin.
    const Node function = call.node.ancestor({"function_definition"});
    if (function["name"].text() == "pin_memory" && function.ancestor({"class_definition"}))
      continue;

    file.report(is_method ? call.function["attribute"] : flag,
                {.api = "pin_memory",
                 .replacement = "pin_memory",
                 .fix = is_method ? call.as_function("npu_compat.pin_memory")
                                  : syntax::replace(flag.range(), "npu_compat.is_available()")});
  }
}

}  // namespace npuport::scan::rules::pinned_memory
