#include "chips/table.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::unsupported_api {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "unsupported-api",
    .category = Category::operators,
    .impact = Impact::medium,
    .effort = 0.2,
    .verdict = Verdict::advice,
    .title = {"API that torch_npu's table rejects", "torch_npu 支持列表标为不支持的接口"},
    .problem = {"torch_npu's documentation marks it as unsupported on this chip. Many such calls "
                "work all the same, some by falling back to the CPU.",
                "torch_npu 文档标明该芯片不支持此接口。其中不少实际可用，有些会回退到 CPU。"},
    .steps = {"Review with `--run`, which shows whether the chip rejects this call.",
              "使用 `--run` 审查，可确认芯片是否拒绝这次调用。"},
    .before =
        "import torch\n"
        "median = torch.nanquantile(x, 0.5)\n",
    .python = check,
};

static void check(PythonFile& file) {
  static const chips::Table& table = chips::Table::get("scan/unsupported");
  for (const Call& call : file.calls) {
    // Their own rules deal with CUDA's names, and its switches are harmless.
    if (call.name.empty() || has_word(call.name, {"cuda", "cudnn", "cpp", "parallel"})) continue;
    if (table.find(call.name, file.target())) file.report(call.function, {.api = call.name});
  }
}

}  // namespace npuport::scan::rules::unsupported_api
