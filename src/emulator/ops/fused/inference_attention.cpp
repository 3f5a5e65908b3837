// Attention for inference: the prompt and the incremental operator, and the one that joins both.
#include "emulator/ops/fused/attention.h"
#include "emulator/ops/fused/quantization.h"

namespace npuport::ops {
namespace {

using MaybeTensor = std::optional<at::Tensor>;

/// Keys or values. Only those within a sequence's length need to have been written.
struct KvCache {
  at::Tensor data;
  /// For int8 data: one for the tensor, or one for each channel of each head.
  MaybeTensor scale;
  MaybeTensor offset;
  /// What comes before every sequence.
  MaybeTensor shared_prefix;
};

struct InferenceAttention {
  struct Query {
    at::Tensor data;
    /// The layout of the inputs and, after an underscore, that of the output.
    Text layouts;
    int64_t heads;
    int64_t key_heads;
    double scale;
    Ints lengths;
    Ints key_lengths;
    MaybeTensor bias;
  } query;
  KvCache keys;
  KvCache values;
  struct Sparsity {
    Raw mask;
    int64_t mode;
    int64_t before = INT32_MAX;
    int64_t after = INT32_MAX;
  } sparsity;
  struct Requantization {
    MaybeTensor scale;
    MaybeTensor offset;
  } output;
  struct Paging {
    MaybeTensor table;
    int64_t block_size;
  } paging;
  struct Extras {
    Ints prefix_length;
    MaybeTensor query_rope;
    at::Tensor key_rope;
    MaybeTensor sink;
  } extras;

  [[nodiscard]] Text layout() const { return query.layouts.substr(0, query.layouts.find('_')); }
  [[nodiscard]] bool packed() const { return layout().find('T') != Text::npos; }
  [[nodiscard]] int64_t key_heads() const {
    return query.key_heads != 0 ? query.key_heads : query.heads;
  }

  /// A sequence's length: all there is, one for the whole batch, or its own.
  static int64_t length_of(Ints lengths, int64_t index, int64_t room) {
    if (lengths.empty()) return room;
    require(lengths.size() == 1 || std::cmp_less(index, lengths.size()), "the lengths ", lengths,
            " are fewer than the sequences");
    const int64_t length = lengths[lengths.size() == 1 ? 0 : index];
    require(length >= 0 && length <= room, "a sequence's length is ", length,
            ", and there is room for ", room);
    return length;
  }

  /// One sequence of a tensor by head.
  [[nodiscard]] at::Tensor sequence(In all, Ints lengths, int64_t index) const {
    if (packed()) return packed_spans(lengths, all.size(2)).at(index).of(all);
    return all.narrow(0, index, 1).narrow(2, 0, length_of(lengths, index, all.size(2)));
  }

  /// A paged cache is [blocks, slots, H], [blocks, N, slots, D] or [blocks, N, D / 16, slots, 16].
  [[nodiscard]] at::Tensor paged_sequence(In cache, In table, int64_t index) const {
    const at::Tensor blocks = cache.dim() == 3   ? by_head(cache, "BSH", key_heads())
                              : cache.dim() == 5 ? cache.transpose(2, 3)
                                                 : cache;
    const int64_t size = paging.block_size;
    require(blocks.size(1) == key_heads() && blocks.size(2) == size && size > 0, "a cache of ",
            key_heads(), " heads in blocks of ", size, " cannot have the shape ", cache.sizes());
    require(!query.key_lengths.empty(), "a paged cache needs the keys' lengths");
    const int64_t length = length_of(query.key_lengths, index, table.size(1) * size);
    const at::Tensor numbers = table[index];
    std::vector<at::Tensor> used{blocks.slice(0, 0, 1).slice(2, 0, 0)};
    for (int64_t start = 0; start < length; start += size) {
      const auto number = numbers[start / size].item<int64_t>();
      require(number >= 0 && number < blocks.size(0), "the block table names the block ", number,
              ", and the cache has ", blocks.size(0));
      used.push_back(blocks.narrow(0, number, 1).slice(2, 0, length - start));
      check_written(used.back());
    }
    return at::cat(used, 2).flatten(3);
  }

  [[nodiscard]] at::Tensor read(const KvCache& cache, int64_t index) const {
    if (cache.data.scalar_type() == at::kInt) not_emulated("with an int4 cache");
    at::Tensor result;
    if (paging.table) {
      result = paged_sequence(cache.data, *paging.table, index);
    } else {
      result = sequence(by_head(cache.data, layout(), key_heads()), query.key_lengths, index);
      check_written(result);
    }
    require(result.size(1) == key_heads(), "the cache has ", result.size(1),
            " heads, and num_key_value_heads asks for ", key_heads());
    if (cache.shared_prefix) {
      const at::Tensor prefix = by_head(*cache.shared_prefix, layout(), key_heads());
      result = at::cat({sequence(prefix, extras.prefix_length, 0), result}, 2);
    }
    require(cache.scale || result.is_floating_point(), "an integer cache needs its scales");
    result = result.to(at::kFloat);
    if (cache.offset) result = result + by_channel(*cache.offset, key_heads());
    return cache.scale ? result * by_channel(*cache.scale, key_heads()) : result;
  }

  static at::Tensor by_channel(In factors, int64_t heads) {
    return upcast(factors).reshape({factors.numel() == 1 ? 1 : heads, 1, -1});
  }

  /// For a single query the chip ignores the sparse mode, and a mask has a row for each sequence.
  [[nodiscard]] Masking masking(In q) const {
    const at::Tensor mask = unchecked(sparsity.mask);
    if (q.size(2) > 1 || packed() || extras.query_rope) {
      return {mask, sparsity.mode, sparsity.before, sparsity.after};
    }
    if (!mask.defined() || sparsity.mode > Masking::kMask) return {};
    return {mask.dim() == 2 ? mask.unsqueeze(1) : mask, Masking::kMask, 0, 0};
  }

  [[nodiscard]] Attention attention(In q, const Masking& all, int64_t index) const {
    Attention one{sequence(q, query.lengths, index), read(keys, index), read(values, index),
                  query.scale, all.of_sequence(index)};
    if (extras.key_rope.defined()) one.k = at::cat({one.k, read({extras.key_rope}, index)}, 3);
    if (query.bias) {
      one.bias = query.bias->narrow(0, query.bias->size(0) == 1 ? 0 : index, 1)
                     .slice(2, 0, one.q.size(2))
                     .slice(3, 0, one.k.size(2));
    }
    one.sink = extras.sink.value_or(at::Tensor());
    return one;
  }

  /// Rows past a sequence's length, and those that see no key, give zeros and an infinite sum.
  void run(const Output& out, const Output& log_sum = {}) const {
    if (!query.data.is_floating_point()) not_emulated("with a quantised query");
    at::Tensor q = upcast(by_head(query.data, layout(), query.heads));
    require(q.size(1) == query.heads, "num_heads is ", query.heads, ", and the query has ",
            q.size(1), " heads");
    if (extras.query_rope) q = at::cat({q, by_head(*extras.query_rope, layout(), query.heads)}, 3);
    const Output outs{by_head(out, query.layouts.substr(query.layouts.find('_') + 1), query.heads)};
    const at::Tensor results = at::zeros(outs.sizes());
    const at::Tensor sums = at::full({q.size(0), q.size(1), q.size(2), 1}, INFINITY);
    const Masking all = masking(q);
    require(!packed() || !query.lengths.empty(), "packed sequences need their lengths");
    require(!packed() || query.lengths.size() == query.key_lengths.size(),
            "the queries and the keys differ in their number of sequences");
    for (int64_t i = 0; i < (packed() ? std::ssize(query.lengths) : q.size(0)); ++i) {
      const Attention::Result found = attention(q, all, i).forward();
      Output{sequence(results, query.lengths, i)}.store(found.out);
      sequence(sums, query.lengths, i)
          .copy_((found.row_max + found.row_sum.log()).masked_fill_(found.row_sum == 0, INFINITY));
    }
    if (output.scale) {
      results.mul_(by_channel(*output.scale, query.heads));
      if (output.offset) results.add_(by_channel(*output.offset, query.heads));
    }
    outs.store(rounded_to(results, outs.scalar_type()));
    if (log_sum.defined() && log_sum.numel() > 0) {
      log_sum.store(packed() ? sums[0].transpose(0, 1) : sums);
    }
  }
};

/// `both` holds the keys' factors and then the values', in the older interfaces.
MaybeTensor factors_of(MaybeIn own, MaybeIn both, int64_t which) {
  return own || !both ? own : (*both)[which];
}

at::Tensor only_cache(InList list) {
  if (list.size() != 1) not_emulated("with a cache for each sequence");
  return list[0];
}

}  // namespace

OPERATOR(aclnnPromptFlashAttentionV3, In query, Moved key, Moved value, MaybeIn bias, Raw mask,
         Ints lengths, Ints key_lengths, Raw score_scale, Raw weight_scale, Raw result_scale,
         MaybeIn out_scale, MaybeIn out_offset, int64_t heads, double scale, int64_t before,
         int64_t after, Text layout, int64_t key_heads, int64_t sparse_mode, int64_t inner_precise,
         Out out) {
  InferenceAttention{{query, layout, heads, key_heads, scale, lengths, key_lengths, bias},
                     {key},
                     {value},
                     {mask, sparse_mode, before, after},
                     {out_scale, out_offset}}
      .run(out);
}

OPERATOR(aclnnIncreFlashAttentionV4, In query, MovedList key, MovedList value, MaybeIn bias,
         Raw mask, Ints key_lengths, Raw score_scale, Raw weight_scale, Raw result_scale,
         MaybeIn out_scale, MaybeIn out_offset, MaybeIn cache_scales, MaybeIn cache_offsets,
         MaybeIn block_table, Raw key_padding, int64_t heads, double scale, Text layout,
         int64_t key_heads, int64_t block_size, int64_t inner_precise, Out out) {
  if (key_padding) not_emulated("with padding on the left");
  require(by_head(query, layout, heads).size(2) == 1, "it takes one query for each sequence");
  const auto cache = [&](InList list, int64_t which) {
    return KvCache{only_cache(list), factors_of({}, cache_scales, which),
                   factors_of({}, cache_offsets, which)};
  };
  InferenceAttention{{query, layout, heads, key_heads, scale, {}, key_lengths, bias},
                     cache(key, 0),
                     cache(value, 1),
                     {mask, Masking::kMask},
                     {out_scale, out_offset},
                     {block_table, block_size}}
      .run(out);
}

// Each version of the joint operator takes the arguments of the one before, and some more.
#define INFER_TENSORS                                                                           \
  In query, MovedList key, MovedList value, MaybeIn bias, Raw mask, Ints lengths,               \
      Ints key_lengths, Raw score_scale, Raw weight_scale, Raw result_scale, MaybeIn out_scale, \
      MaybeIn out_offset, MaybeIn cache_scales, MaybeIn cache_offsets, MaybeIn block_table,     \
      Raw query_padding, Raw key_padding, MaybeIn key_scale, MaybeIn key_offset,                \
      MaybeIn value_scale, MaybeIn value_offset, MaybeIn key_prefix, MaybeIn value_prefix,      \
      Ints prefix_length, MaybeIn query_rope, Raw key_rope, Raw key_rope_scale
#define INFER_OPTIONS                                                                         \
  int64_t heads, double scale, int64_t before, int64_t after, Text layout, int64_t key_heads, \
      int64_t sparse_mode, int64_t inner_precise, int64_t block_size, int64_t cache_mode,     \
      bool wants_log_sum, int64_t key_mode, int64_t value_mode
#define INFER_OPERATOR(name, sink, ...)                                                        \
  OPERATOR(name, __VA_ARGS__, Out out, MaybeOut log_sum) {                                     \
    if (query_padding || key_padding) not_emulated("with padding on the left");                \
    if (cache_mode || key_mode || value_mode) not_emulated("with scales by token or by head"); \
    InferenceAttention{{query, layout, heads, key_heads, scale, lengths, key_lengths, bias},   \
                       {only_cache(key), factors_of(key_scale, cache_scales, 0),               \
                        factors_of(key_offset, cache_offsets, 0), key_prefix},                 \
                       {only_cache(value), factors_of(value_scale, cache_scales, 1),           \
                        factors_of(value_offset, cache_offsets, 1), value_prefix},             \
                       {mask, sparse_mode, before, after},                                     \
                       {out_scale, out_offset},                                                \
                       {block_table, block_size},                                              \
                       {prefix_length, query_rope, unchecked(key_rope), sink}}                 \
        .run(out, wants_log_sum ? Output(log_sum) : Output());                                 \
  }                                                                                            \
  HAS_MAX_WORKSPACE(name)

INFER_OPERATOR(aclnnFusedInferAttentionScoreV3, std::nullopt, INFER_TENSORS, INFER_OPTIONS);
INFER_OPERATOR(aclnnFusedInferAttentionScoreV4, sink, INFER_TENSORS, Raw query_scale, MaybeIn sink,
               INFER_OPTIONS, int64_t query_mode);
INFER_OPERATOR(aclnnFusedInferAttentionScoreV5, sink, INFER_TENSORS, Raw query_scale, MaybeIn sink,
               Ints query_start, Ints key_start, INFER_OPTIONS, int64_t query_mode,
               int64_t bias_kind);

}  // namespace npuport::ops
