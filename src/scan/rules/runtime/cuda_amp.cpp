#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_amp {

extern const Rule rule{
    .name = "cuda-amp",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.05,
    .title = {"CUDA's mixed precision", "CUDA 混合精度"},
    .problem = {"Without CUDA, `torch.cuda.amp` switches itself off with only a warning, and the "
                "dtypes change.",
                "没有 CUDA 时，`torch.cuda.amp` 只给出警告便自行关闭，数据类型随之改变。"},
    .steps = {"Take the same name from `npu_compat`. Its autocast defaults to float16, as "
              "CUDA's does.",
              "改用 `npu_compat` 中的同名对象。它的 autocast 与 CUDA 一样默认使用 "
              "float16。"},
    .before =
        "import torch\n"
        "with torch.cuda.amp.autocast():\n"
        "    loss = model(batch)\n",
    .after =
        "import torch\n"
        "with npu_compat.autocast():\n"
        "    loss = model(batch)\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::cuda_amp
