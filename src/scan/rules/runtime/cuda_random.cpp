#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_random {

extern const Rule rule{
    .name = "cuda-random",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.02,
    .title = {"CUDA's random generator", "CUDA 随机数生成器"},
    .problem = {"The call seeds or saves CUDA's generator, and leaves the NPU's as it was.",
                "该调用设置或保存的是 CUDA 的生成器，不影响 NPU 的生成器。"},
    .steps = {"Call the function of the same name in `npu_compat`.\n"
              "Expect other numbers than a GPU draws from the same seed.",
              "改为调用 `npu_compat` 中的同名函数。\n"
              "相同的种子在 NPU 与 GPU 上会得到不同的随机数。"},
    .before =
        "import torch\n"
        "torch.cuda.manual_seed_all(0)\n",
    .after =
        "import torch\n"
        "npu_compat.manual_seed_all(0)\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::cuda_random
