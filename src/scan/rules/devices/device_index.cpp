#include "scan/analysis/values.h"

namespace npuport::scan::rules::device_index {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "device-index",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.03,
    .title = {"Bare number as a device", "用整数表示设备"},
    .problem = {"A bare number means a CUDA device to older releases of torch, and is an error on "
                "a host with no accelerator.",
                "在较早的 torch 版本中，整数表示 CUDA 设备；在没有加速器的主机上则会报错。"},
    .steps = {"Pass the number through `npu_compat.get_device()`.",
              "用 `npu_compat.get_device()` 转换该整数。"},
    .before =
        "import torch\n"
        "model.to(local_rank)\n"
        "ones = torch.ones(3, device=torch.cuda.current_device())\n",
    .after =
        "import torch\n"
        "model.to(npu_compat.get_device(local_rank))\n"
        "ones = torch.ones(3, device=npu_compat.DEVICE)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    for (const Node device : device_arguments(call)) {
      const Call* inner = file.call_at(device);
      if (device.is({"string", "lambda", "dictionary"}) ||
          (inner && inner->name == "npu_compat.get_device"))
        continue;

      Report report{.api = std::string(device.text()), .replacement = "\"npu:N\""};
      // A tensor made on a device with no number is made on the current one.
      if (inner && inner->name == "torch.cuda.current_device" && call.name != "torch.device") {
        report.fix = syntax::replace(device.range(), "npu_compat.DEVICE");
      } else if (may_be_device_index(file, device)) {
        report.fix = pass_to("npu_compat.get_device", device);
      } else {
        continue;
      }
      file.report(device, std::move(report));
    }
  }
}

}  // namespace npuport::scan::rules::device_index
