#include "scan/analysis/observed.h"

namespace npuport::scan::rules::ignored_dropout {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "ignored-dropout",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.1,
    .title = {"Dropout that the NPU leaves out", "被 NPU 忽略的 dropout"},
    .problem = {"torch_npu's LSTM and GRU apply no dropout between their layers.",
                "torch_npu 的 LSTM 和 GRU 不会在层间应用 dropout。"},
    .steps = {"Import `npu_compat`. Its run-time fix `recurrent` runs one layer at a time, "
              "with dropout between them.",
              "导入 `npu_compat`。其运行时修复 `recurrent` 会逐层计算，并在层间应用 "
              "dropout。"},
    .observed = {"torch_npu leaves out the dropout between these layers.",
                 "torch_npu 忽略了这些层之间的 dropout。"},
    .before =
        "from torch import nn\n"
        "encoder = nn.LSTM(64, 64, num_layers=2, dropout=0.5)\n",
    .after =
        "from torch import nn\n"
        "encoder = nn.LSTM(64, 64, num_layers=2, dropout=0.5)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (call.name != "torch.nn.LSTM" && call.name != "torch.nn.GRU") continue;
    const Node layers = call.argument(2, "num_layers"), rate = call.argument(5, "dropout");
    if (!layers || layers.text() == "1" || !rate || is_one_of(rate.text(), {"0", "0.", "0.0"}) ||
        imports_npu_compat(file))
      continue;
    file.report(call.function, importing_npu_compat(call.name));
  }
  import_for_observed_fix(file, "LSTM or GRU with dropout");
}

}  // namespace npuport::scan::rules::ignored_dropout
