#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_probe {

extern const Rule rule{
    .name = "cuda-probe",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.02,
    .title = {"Probe for CUDA", "探测 CUDA 是否可用"},
    .problem = {"On an NPU host the probe finds no device, so the job silently runs on the CPU.",
                "在 NPU 主机上探测不到设备，任务会静默地在 CPU 上运行。"},
    .steps = {"Ask `npu_compat`, which counts NPUs as it counts GPUs.",
              "改为询问 `npu_compat`，它对 NPU 和 GPU 一视同仁。"},
    .before =
        "import torch\n"
        "use_gpu = torch.cuda.is_available()\n",
    .after =
        "import torch\n"
        "use_gpu = npu_compat.is_available()\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::cuda_probe
