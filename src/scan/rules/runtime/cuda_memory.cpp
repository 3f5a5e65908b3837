#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_memory {

extern const Rule rule{
    .name = "cuda-memory",
    .category = Category::memory,
    .impact = Impact::medium,
    .effort = 0.02,
    .title = {"CUDA's memory allocator", "CUDA 显存管理"},
    .problem = {"The call measures or frees CUDA's memory, and says nothing of the NPU's.",
                "该调用统计或释放的是 CUDA 显存，与 NPU 无关。"},
    .steps = {"Call the function of the same name in `npu_compat`.",
              "改为调用 `npu_compat` 中的同名函数。"},
    .before =
        "import torch\n"
        "peak = torch.cuda.max_memory_allocated()\n",
    .after =
        "import torch\n"
        "peak = npu_compat.max_memory_allocated()\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::cuda_memory
