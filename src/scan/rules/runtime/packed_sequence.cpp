#include "scan/analysis/observed.h"

namespace npuport::scan::rules::packed_sequence {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "packed-sequence",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.1,
    .title = {"Packed sequence that keeps its padding", "仍保留填充的打包序列"},
    .problem = {"torch_npu leaves the padding in a packed sequence. Its `data` then has other rows "
                "than in torch, and the input's gradient is wrong, with no error.",
                "torch_npu 打包序列时会保留填充，因此其 `data` 的行与 torch 不同，"
                "输入的梯度也是错的，且不报错。"},
    .steps = {"Import `npu_compat`. Its run-time fix `recurrent` packs as torch does.",
              "导入 `npu_compat`。其运行时修复 `recurrent` 会像 torch 一样打包。"},
    .before =
        "from torch.nn.utils.rnn import pack_padded_sequence\n"
        "packed = pack_padded_sequence(words, lengths)\n",
    .after =
        "from torch.nn.utils.rnn import pack_padded_sequence\n"
        "packed = pack_padded_sequence(words, lengths)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    const bool packs = is_one_of(
        call.name, {"torch.nn.utils.rnn.pack_padded_sequence", "torch.nn.utils.rnn.pack_sequence"});
    if (packs && !imports_npu_compat(file))
      file.report(call.function, importing_npu_compat(call.name));
  }
}

}  // namespace npuport::scan::rules::packed_sequence
