// Attention in which each block of queries sees only the blocks of keys that a mask names.
#include <numeric>

#include "emulator/ops/fused/attention.h"

namespace npuport::ops {
namespace {

/// The queries' or the keys' side of a batch.
struct Side {
  Text layout;
  Ints lengths;

  /// One sequence of a tensor of this side, by head and without its padding.
  [[nodiscard]] at::Tensor sequence(In tensor, int64_t index) const {
    const at::Tensor all = by_head(tensor, layout, 0);
    if (layout != "TND") {
      const at::Tensor padded = all.narrow(0, index, 1);
      return lengths.empty() ? padded : padded.narrow(2, 0, lengths.at(index));
    }
    const int64_t length = lengths.at(index);
    return all.narrow(2, std::reduce(lengths.begin(), lengths.begin() + index), length);
  }
};

struct BlockSparse {
  at::Tensor query, key, value;
  /// [batch, heads, blocks of queries, blocks of keys], not zero where they meet.
  at::Tensor blocks;
  Ints block_shape;
  Side queries, keys;
  double scale;

  [[nodiscard]] Attention of_sequence(int64_t index) const {
    require(block_shape.size() == 2 && block_shape[0] > 0 && block_shape[1] > 0,
            "a block cannot have the shape ", block_shape);
    const at::Tensor q = upcast(queries.sequence(query, index)),
                     k = upcast(keys.sequence(key, index));
    const at::Tensor hidden =
        blocks.narrow(0, index, 1)
            .eq(0)
            .index_select(2, at::arange(q.size(2)).floor_divide(block_shape[0]))
            .index_select(3, at::arange(k.size(2)).floor_divide(block_shape[1]));
    return {q, k, upcast(keys.sequence(value, index)), scale,
            Masking(hidden, Masking::kMask, 0, 0)};
  }
};

}  // namespace

OPERATOR(aclnnBlockSparseAttention, In query, In key, In value, In blocks, MaybeIn mask,
         Ints block_shape, Ints query_lengths, Ints key_lengths, MaybeIn pages, Text query_layout,
         Text key_layout, int64_t key_heads, int64_t mask_type, double scale, int64_t precision,
         int64_t page_size, int64_t before, int64_t after, int64_t wants_log_sum, Out out,
         MaybeOut log_sum) {
  if (mask || pages) not_emulated("with a second mask or a paged cache");
  const Side queries{query_layout, query_lengths}, keys{key_layout, key_lengths};
  const BlockSparse batch{query, key, value, blocks, block_shape, queries, keys, scale};
  out.zero_();
  for (int64_t index = 0; index < blocks.size(0); ++index) {
    const Attention::Result result = batch.of_sequence(index).forward();
    Output{queries.sequence(out, index)}.store(result.out);
    if (wants_log_sum != 0)
      Output{queries.sequence(log_sum, index)}.store(result.row_max + result.row_sum.log());
  }
}

OPERATOR(aclnnBlockSparseAttentionGrad, In grad, In query, In key, In value, In out, In log_sum,
         In blocks, MaybeIn mask, Ints block_shape, Ints query_lengths, Ints key_lengths,
         Text query_layout, Text key_layout, int64_t key_heads, int64_t mask_type, double scale,
         int64_t before, int64_t after, Out grad_query, Out grad_key, Out grad_value) {
  if (mask) not_emulated("with a second mask");
  const Side queries{query_layout, query_lengths}, keys{key_layout, key_lengths};
  const BlockSparse batch{query, key, value, blocks, block_shape, queries, keys, scale};
  for (In padded : {In(grad_query), In(grad_key), In(grad_value)}) padded.zero_();
  for (int64_t index = 0; index < blocks.size(0); ++index) {
    const auto own = [&](In tensor) { return upcast(queries.sequence(tensor, index)); };
    // A row that saw no key has a log of minus infinity, and gets no gradient.
    const Attention::Result result{own(out), own(log_sum).nan_to_num(), at::ones({})};
    const auto found = batch.of_sequence(index).backward(own(grad), result);
    Output{queries.sequence(grad_query, index)}.store(found.q);
    Output{keys.sequence(grad_key, index)}.store(found.k);
    Output{keys.sequence(grad_value, index)}.store(found.v);
  }
}

}  // namespace npuport::ops
