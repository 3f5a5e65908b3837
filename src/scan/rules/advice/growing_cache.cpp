#include "scan/analysis/code.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::growing_cache {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "growing-cache",
    .category = Category::memory,
    .impact = Impact::medium,
    .effort = 0.5,
    .verdict = Verdict::advice,
    .title = {"KV cache that grows by concatenation", "靠拼接增长的 KV 缓存"},
    .problem = {"Each token copies the whole cache into a new block, and changing shapes keep the "
                "step from being captured as a graph.",
                "每生成一个 token 都要把整个缓存拷贝到新的内存块，且形状不断变化，无法捕获为图。"},
    .steps = {"Allocate the cache once at its full length, and write each token in its place.",
              "按最大长度一次性分配缓存，再把每个 token 写入对应位置。"},
    .before =
        "import torch\n"
        "key = torch.cat([past_key_value[0], key], dim=2)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (!is_one_of(call.name, {"torch.cat", "torch.concat"})) continue;
    const Node parts = call.argument(0, "tensors");
    if (!parts.is({"list", "tuple"}) || parts.child_count() != 2) continue;
    if (has_word(names_in(parts.child(0)), {"past", "cache", "cached"}) &&
        has_word(names_in(parts), {"k", "v", "kv", "key", "keys", "value", "values"})) {
      file.report(call.function, {.api = call.name, .replacement = "Tensor.index_copy_"});
    }
  }
}

}  // namespace npuport::scan::rules::growing_cache
