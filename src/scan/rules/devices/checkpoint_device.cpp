#include "scan/python/python_file.h"

namespace npuport::scan::rules::checkpoint_device {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "checkpoint-device",
    .category = Category::weights,
    .impact = Impact::medium,
    .effort = 0.03,
    .title = {"Checkpoint loaded onto the device that saved it", "按保存时的设备加载权重"},
    .problem = {"With no `map_location`, tensors that were saved from a GPU ask for CUDA again. "
                "Only their device tag is CUDA's: the file needs no conversion.",
                "未指定 `map_location` 时，从 GPU 保存的张量会再次请求 CUDA。属于 CUDA "
                "的只是设备标记，文件本身无需转换。"},
    .steps = {"Pass `map_location=npu_compat.MAP_LOCATION`. Tensors saved from an accelerator "
              "go to this host's, and the others stay on the CPU.",
              "传入 `map_location=npu_compat.MAP_LOCATION`：从加速器保存的张量加载到本机的加"
              "速器，其余留在 CPU。"},
    .before =
        "import torch\n"
        "state = torch.load(\"model.pt\")\n",
    .after =
        "import torch\n"
        "state = torch.load(\"model.pt\", map_location=npu_compat.MAP_LOCATION)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (call.name != "torch.load" || call.has_splat() || !call.argument(0, "f")) continue;
    const Node location = call.argument(1, "map_location");
    if (location && !location.is("none")) continue;
    file.report(
        call.function,
        {.api = "torch.load",
         .replacement = "torch.load(..., map_location=...)",
         .fix = location ? syntax::replace(location.range(), "npu_compat.MAP_LOCATION")
                         : call.add_argument("map_location=npu_compat.MAP_LOCATION", file.lines)});
  }
}

}  // namespace npuport::scan::rules::checkpoint_device
