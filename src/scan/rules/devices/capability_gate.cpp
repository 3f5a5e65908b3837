#include "scan/python/replacements.h"

namespace npuport::scan::rules::capability_gate {

extern const Rule rule{
    .name = "capability-gate",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.1,
    .title = {"Test of the compute capability", "依据计算能力选择分支"},
    .problem = {"An NPU has no compute capability: torch_npu returns None. Such a test usually "
                "asks whether bfloat16 is there.",
                "NPU 没有“计算能力”的概念，torch_npu 返回 None。这类判断通常是在问是否支持 "
                "bfloat16。"},
    .steps = {"Ask `npu_compat`, which answers (8, 0) where the device has bfloat16, and (7, 0) "
              "elsewhere.\n"
              "Check that the gate does not open a path that only CUDA can run.",
              "改为询问 `npu_compat`：设备支持 bfloat16 时返回 (8, 0)，否则返回 (7, "
              "0)。\n"
              "确认该判断不会打开只能在 CUDA 上运行的分支。"},
    .before =
        "import torch\n"
        "major, minor = torch.cuda.get_device_capability()\n",
    .after =
        "import torch\n"
        "major, minor = npu_compat.get_device_capability()\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::capability_gate
