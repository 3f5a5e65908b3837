#include "scan/python/replacements.h"

namespace npuport::scan::rules::device_selection {

extern const Rule rule{
    .name = "device-selection",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.02,
    .title = {"Choice of the current CUDA device", "选择当前 CUDA 设备"},
    .problem = {"The call selects or describes a CUDA device, and raises where there is none.",
                "该调用选择或查询 CUDA 设备，没有 CUDA 设备时会报错。"},
    .steps = {"Call the function of the same name in `npu_compat`.",
              "改为调用 `npu_compat` 中的同名函数。"},
    .before =
        "import torch\n"
        "torch.cuda.set_device(local_rank)\n",
    .after =
        "import torch\n"
        "npu_compat.set_device(local_rank)\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::device_selection
