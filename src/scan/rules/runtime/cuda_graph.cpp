#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_graph {

extern const Rule rule{
    .name = "cuda-graph",
    .category = Category::performance,
    .impact = Impact::high,
    .effort = 0.5,
    .title = {"CUDA graph", "CUDA 图"},
    .problem = {"CUDA graphs capture nothing on an NPU. Its own class is `NPUGraph`.",
                "CUDA 图无法捕获 NPU 上的任务。NPU 对应的类是 `NPUGraph`。"},
    .steps = {"Take the same name from `npu_compat`.\n"
              "Keep anything that waits for the device out of the captured region.",
              "改用 `npu_compat` 中的同名对象。\n"
              "捕获区域内不要有等待设备的操作。"},
    .before =
        "import torch\n"
        "graph = torch.cuda.CUDAGraph()\n",
    .after =
        "import torch\n"
        "graph = npu_compat.CUDAGraph()\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::cuda_graph
