#include "scan/python/python_file.h"

namespace npuport::scan::rules::tensor_rank {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "tensor-rank",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.5,
    .title = {"Tensor of more than eight dimensions", "超过八维的张量"},
    .problem = {"NPU operators take at most eight dimensions. A view may have more, but nothing "
                "can copy or compute it.",
                "NPU 算子最多支持八维。视图可以更多，但无法对它做拷贝或计算。"},
    .steps = {"Merge dimensions that stay side by side, or split the permutation into two "
              "steps.",
              "合并始终相邻的维度，或把这次置换拆成两步。"},
    .before = "patches = cells.permute(1, 3, 6, 4, 7, 0, 2, 5, 8).reshape(-1, 24)\n",
    .python = check,
};

static void check(PythonFile& file) {
  constexpr std::size_t most_dimensions = 8;
  for (const Call& call : file.calls) {
    if (call.method != "permute") continue;
    const Node named = call.keyword("dims");
    const Node last = named ? named : call.node["arguments"].last_child();
    const std::size_t rank =
        last.is({"tuple", "list"}) ? last.child_count() : call.positionals().size();
    if (rank <= most_dimensions) continue;
    file.report(call.receiver ? call.function["attribute"] : call.function,
                {.api = concat({"permute (", std::to_string(rank), "-D)"})});
  }
}

}  // namespace npuport::scan::rules::tensor_rank
