#include "scan/analysis/guards.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::device_ids {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "device-ids",
    .category = Category::concurrency,
    .impact = Impact::low,
    .effort = 0.02,
    .title = {"Device numbers of a process group", "进程组的设备编号"},
    .problem = {"The argument suits an NPU as it does a GPU, but raises on a host with no "
                "accelerator, where a port must run too.",
                "该参数对 NPU 和 GPU 同样适用，但在没有加速器的主机上会报错，而适配后的代码也应"
                "能在那里运行。"},
    .steps = {"Pass it through `npu_compat.unless_cpu()`, which gives None on a CPU.",
              "用 `npu_compat.unless_cpu()` 包装，它在 CPU 上返回 None。"},
    .before =
        "from torch.nn.parallel import DistributedDataParallel as DDP\n"
        "model = DDP(model, device_ids=[rank])\n",
    .after =
        "from torch.nn.parallel import DistributedDataParallel as DDP\n"
        "model = DDP(model, device_ids=npu_compat.unless_cpu([rank]))\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (!is_under(call.name, "torch")) continue;
    std::vector<Node> arguments;
    if (call.name.ends_with(".DistributedDataParallel")) {
      arguments = {call.argument(1, "device_ids"), call.argument(2, "output_device")};
    } else if (call.name == "torch.distributed.init_process_group") {
      arguments = {call.keyword("device_id")};
    }
    for (const Node argument : arguments) {
      const bool minds_cpu =
          argument.is({"none", "conditional_expression"}) || file.is_ported(argument);
      if (!argument || minds_cpu || is_behind_device_test(file, call.node)) continue;
      file.report(argument, {.api = "device_ids",
                             .replacement = "device_ids",
                             .fix = pass_to("npu_compat.unless_cpu", argument)});
    }
  }
}

}  // namespace npuport::scan::rules::device_ids
