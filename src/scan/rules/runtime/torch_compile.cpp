#include "scan/python/replacements.h"

namespace npuport::scan::rules::torch_compile {

extern const Rule rule{
    .name = "torch-compile",
    .category = Category::performance,
    .impact = Impact::medium,
    .effort = 0.5,
    .title = {"torch.compile", "torch.compile"},
    .problem = {"On an NPU, torch.compile's default backend needs triton-ascend, and fails "
                "without it.",
                "在 NPU 上，torch.compile 的默认后端依赖 triton-ascend，缺少它会失败。"},
    .steps = {"Use `npu_compat.compile`. On an NPU with no triton-ascend, it warns and runs the "
              "code eagerly.\n"
              "Install the triton-ascend that matches torch_npu, or name the backend "
              "\"npugraph_ex\".",
              "改用 `npu_compat.compile`。NPU 上缺少 triton-ascend 时，它给出警告并以动态图方"
              "式运行。\n"
              "安装与 torch_npu 配套的 triton-ascend，或指定后端 \"npugraph_ex\"。"},
    .before =
        "import torch\n"
        "model = torch.compile(model)\n",
    .after =
        "import torch\n"
        "model = npu_compat.compile(model)\n",
    .python = port_listed_names,
};

}  // namespace npuport::scan::rules::torch_compile
