// DeepSeek's sparse attention: an indexer picks each query's keys, and latent attention reads
// those. The operators that end in Vllm are vllm-ascend's copies, which have other limits.
#include <numeric>

#include "emulator/ops/serving/pages.h"

namespace npuport::ops {
namespace {

constexpr int64_t kCausal = 3;
constexpr int64_t kLatentWidth = 512;
/// The score that the kernels give a key which they do not read.
constexpr double kUnread = -2e38;

struct Sequence {
  int64_t number;
  int64_t first_query;  ///< Among the rows of all the sequences.
  int64_t queries;
  int64_t first_key;  ///< In the layout TND.
  int64_t keys;
};

/// Where each sequence's queries and keys lie. All the queries' heads share one head of keys.
class Sequences {
 public:
  Sequences(In query, In key, MaybeIn query_lengths, MaybeIn key_lengths, MaybeIn table,
            Text query_layout, Text key_layout, int64_t mode)
      : table_(table), key_layout_(key_layout), is_causal_(mode == kCausal) {
    const bool is_packed = query_layout == "TND";
    require(query.dim() == (is_packed ? 3 : 4) && key.dim() == (key_layout == "TND" ? 3 : 4),
            "the query and the key do not have their layouts' ranks");
    require((query_lengths || !is_packed) && (key_lengths || key_layout == "BSND"),
            "this layout needs the sequences' lengths");
    require(table.has_value() == (key_layout == "PA_BSND"), "a block table goes with PA_BSND");
    const int64_t count = is_packed ? query_lengths->numel() : query.size(0);
    const auto lengths_of = [&](MaybeIn given, In tensor, bool are_ends) {
      std::vector<int64_t> lengths =
          given ? integers_of(*given) : std::vector(count, tensor.size(1));
      if (are_ends) std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
      require(std::ssize(lengths) == count, "there are ", lengths.size(), " lengths for ", count,
              " sequences");
      return lengths;
    };
    const std::vector<int64_t> queries = lengths_of(query_lengths, query, is_packed);
    const std::vector<int64_t> keys = lengths_of(key_lengths, key, key_layout == "TND");
    for (int64_t number = 0, row = 0, slot = 0; number < count; ++number) {
      all_.push_back({number, row, queries[number], slot, keys[number]});
      row += is_packed ? queries[number] : query.size(1);
      slot += keys[number];
    }
  }

  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }

  /// How many keys, from the first, a sequence's query may attend to.
  [[nodiscard]] int64_t visible(const Sequence& sequence, int64_t query) const {
    return std::max<int64_t>(sequence.keys - (is_causal_ ? sequence.queries - query - 1 : 0), 0);
  }

  /// What a cache has at these positions of a sequence, as [positions, elements].
  [[nodiscard]] at::Tensor read(In cache, const Sequence& sequence, In positions) const {
    if (table_) {
      const at::Tensor pages = at::floor_divide(positions, cache.size(1));
      const at::Tensor blocks = (*table_)[sequence.number].index_select(0, pages);
      require(blocks.ge(0).all().item<bool>(), "a sequence runs past its blocks");
      return cache.index({blocks, positions % cache.size(1)}).flatten(1);
    }
    if (key_layout_ == "TND")
      return cache.index_select(0, positions + sequence.first_key).flatten(1);
    return cache[sequence.number].index_select(0, positions).flatten(1);
  }

 private:
  std::optional<at::Tensor> table_;
  Text key_layout_;
  bool is_causal_;
  std::vector<Sequence> all_;
};

/// With one axis for the queries of all the sequences, and `kept` axes after it.
at::Tensor by_query(In tensor, int64_t kept) { return tensor.flatten(0, -kept - 1); }

at::Tensor in_float32(In read) {
  check_written(read);
  return read.to(at::kFloat);
}

/// Each query's best keys, in order. Where it sees too few, the rest are -1.
void index_keys(const Sequences& sequences, In query, In key, MaybeIn key_scale, In weights,
                const Output& indices, const Output& scores) {
  const at::Tensor queries = by_query(query, 2).to(at::kFloat);
  const at::Tensor shares = by_query(weights, 1).to(at::kFloat);
  const at::Tensor chosen = at::full({queries.size(0), indices.size(-1)}, -1, at::kLong);
  const at::Tensor merits = at::full(chosen.sizes(), -INFINITY, at::kFloat);
  for (const Sequence& sequence : sequences) {
    if (sequence.queries <= 0 || sequence.keys <= 0) continue;
    const at::Tensor positions = at::arange(sequence.keys);
    at::Tensor keys = in_float32(sequences.read(key, sequence, positions));
    if (key_scale) keys = keys * in_float32(sequences.read(*key_scale, sequence, positions));
    for (int64_t at = 0; at < sequence.queries; ++at) {
      const int64_t row = sequence.first_query + at;
      const at::Tensor products =
          keys.slice(0, 0, sequences.visible(sequence, at)).mm(queries[row].t());
      const auto [values, order] =
          products.relu_().mv(shares[row]).sort(/*stable=*/true, 0, /*descending=*/true);
      const int64_t count = std::min(order.numel(), chosen.size(1));
      chosen[row].slice(0, 0, count).copy_(order.slice(0, 0, count));
      merits[row].slice(0, 0, count).copy_(values.slice(0, 0, count));
    }
  }
  indices.store_reshaped(chosen);
  if (scores.defined() && scores.numel() > 0) scores.store_reshaped(merits);
}

/// In float32, with a row for each key that a query reads.
struct Keys {
  at::Tensor latent;
  at::Tensor rope;
  at::Tensor values;
};

/// The positions in the listed blocks that are visible. The list ends at its first negative entry.
at::Tensor positions_in(In listed, int64_t block_size, int64_t visible) {
  std::vector<int64_t> positions;
  for (const int64_t block : integers_of(listed)) {
    if (block < 0) break;
    for (int64_t at = block * block_size; at < std::min((block + 1) * block_size, visible); ++at)
      positions.push_back(at);
  }
  return at::tensor(positions, at::kLong);
}

/// `query` has the latent part first, and then any rotary part.
template <class Read>
void attend(const Sequences& sequences, In query, In indices, int64_t block_size, double scale,
            const Read& read, const Output& out, const Output& max, const Output& sum) {
  require(block_size > 0, "the sparse block size is ", block_size);
  const at::Tensor queries = by_query(query, 2).to(at::kFloat);
  const at::Tensor lists = by_query(indices, 2).squeeze(1);
  const at::Tensor results =
      at::zeros({queries.size(0), queries.size(1), out.size(-1)}, at::kFloat);
  const at::Tensor tops = at::full({queries.size(0), queries.size(1)}, kUnread, at::kFloat);
  const at::Tensor totals = at::zeros_like(tops);
  for (const Sequence& sequence : sequences) {
    for (int64_t at = 0; at < sequence.queries; ++at) {
      const int64_t row = sequence.first_query + at;
      const int64_t visible = sequences.visible(sequence, at);
      const at::Tensor listed = lists[row].slice(0, 0, (visible + block_size - 1) / block_size);
      const at::Tensor positions = positions_in(listed, block_size, visible);
      if (positions.numel() == 0) {  // The A2's kernel then sums a softmax of equal scores.
        totals[row].fill_(std::min(listed.numel() * block_size, visible));
        continue;
      }
      const Keys keys = read(sequence, positions);
      const int64_t width = keys.latent.size(1);
      at::Tensor scores = queries[row].slice(1, 0, width).contiguous().mm(keys.latent.t());
      if (keys.rope.defined()) scores += queries[row].slice(1, width).mm(keys.rope.t());
      tops[row].copy_(scores.mul_(scale).amax(1));
      totals[row].copy_(scores.sub_(tops[row].unsqueeze(1)).exp_().sum(1));
      results[row].copy_(scores.mm(keys.values) / totals[row].unsqueeze(1));
    }
  }
  out.store_reshaped(results);
  if (max.defined() && max.numel() > 0) {
    max.store_reshaped(tops);
    sum.store_reshaped(totals);
  }
}

/// A slot has the latent part in bytes, the rotary part in the query's dtype, and a float32 scale
/// for each tile. The values are the latent part.
void attend_to_bytes(const Sequences& sequences, In query, In key, In indices, int64_t block_size,
                     double scale, int64_t tile, int64_t rope_width, const Output& out,
                     const Output& max, const Output& sum) {
  const int64_t first_scale = kLatentWidth + 2 * rope_width;
  require(tile > 0 && rope_width >= 0 && query.size(-1) == kLatentWidth + rope_width &&
              key.size(-1) == first_scale + 4 * (kLatentWidth / tile),
          "a query of ", query.size(-1), " and a key of ", key.size(-1),
          " do not fit a rotary part of ", rope_width, " and tiles of ", tile);
  const auto read = [&](const Sequence& sequence, In positions) {
    const at::Tensor slots = sequences.read(key.view(at::kByte), sequence, positions);
    const auto field = [&](int64_t start, int64_t end, Dtype dtype) {
      return slots.slice(1, start, end).contiguous().view(dtype).to(at::kFloat);
    };
    const at::Tensor tiles = field(0, kLatentWidth, key.scalar_type()).unflatten(1, {-1, tile});
    const at::Tensor steps = field(first_scale, key.size(-1), at::kFloat).unsqueeze(2);
    const at::Tensor latent = tiles.mul_(steps).flatten(1).to(query.dtype()).to(at::kFloat);
    if (rope_width == 0) return Keys{latent, {}, latent};
    return Keys{latent, field(kLatentWidth, first_scale, query.scalar_type()), latent};
  };
  attend(sequences, query, indices, block_size, scale, read, out, max, sum);
}

}  // namespace

OPERATOR(aclnnLightningIndexer, In query, Moved key, In weights, MaybeIn query_lengths,
         MaybeIn key_lengths, MaybeIn table, Text query_layout, Text key_layout, int64_t count,
         int64_t mode, int64_t before, int64_t after, bool keeps_scores, Out indices,
         MaybeOut scores) {
  const Sequences all(query, key, query_lengths, key_lengths, table, query_layout, key_layout,
                      mode);
  index_keys(all, query, key, {}, weights, indices, scores);
}

OPERATOR(aclnnQuantLightningIndexer, In query, Moved key, In weights, In query_scale,
         Moved key_scale, MaybeIn query_lengths, MaybeIn key_lengths, MaybeIn table,
         int64_t query_quantisation, int64_t key_quantisation, Text query_layout, Text key_layout,
         int64_t count, int64_t mode, int64_t before, int64_t after, Out indices) {
  const Sequences all(query, key, query_lengths, key_lengths, table, query_layout, key_layout,
                      mode);
  const at::Tensor scaled = query.to(at::kFloat) * query_scale.unsqueeze(-1);
  index_keys(all, scaled, key, key_scale, weights, indices, {});
}

OPERATOR(aclnnSparseFlashAttention, In query, Moved key, Moved value, In indices, MaybeIn table,
         MaybeIn query_lengths, MaybeIn key_lengths, MaybeIn query_rope, MaybeIn key_rope,
         double scale, int64_t block_size, Text query_layout, Text key_layout, int64_t mode,
         int64_t before, int64_t after, int64_t form, bool keeps_sums, Out out, MaybeOut max,
         MaybeOut sum) {
  const Sequences all(query, key, query_lengths, key_lengths, table, query_layout, key_layout,
                      mode);
  require(query_rope.has_value() == key_rope.has_value(), "only one side has a rotary part");
  const auto read = [&](const Sequence& sequence, In positions) {
    const auto part = [&](In cache) { return in_float32(all.read(cache, sequence, positions)); };
    const at::Tensor latent = part(key);
    const bool is_shared = value.data_ptr() == key.data_ptr() && value.strides() == key.strides();
    return Keys{latent, key_rope ? part(*key_rope) : at::Tensor(),
                is_shared ? latent : part(value)};
  };
  const at::Tensor whole = query_rope ? at::cat({query, *query_rope}, -1) : query;
  attend(all, whole, indices, block_size, scale, read, out, max, sum);
}

OPERATOR(aclnnSparseFlashAttentionVllm, In query, Moved key, Moved value, In indices, MaybeIn table,
         MaybeIn query_lengths, MaybeIn key_lengths, MaybeIn query_rope, MaybeIn key_rope,
         double scale, int64_t block_size, Text query_layout, Text key_layout, int64_t mode,
         int64_t before, int64_t after, int64_t form, bool keeps_sums, Out out, MaybeOut max,
         MaybeOut sum) {
  aclnnSparseFlashAttention_body(query, key, value, indices, table, query_lengths, key_lengths,
                                 query_rope, key_rope, scale, block_size, query_layout, key_layout,
                                 mode, before, after, form, keeps_sums, std::move(out),
                                 std::move(max), std::move(sum));
}

OPERATOR(aclnnKvQuantSparseFlashAttention, In query, Moved key, Moved value, In indices,
         MaybeIn key_scale, MaybeIn value_scale, MaybeIn table, MaybeIn query_lengths,
         MaybeIn key_lengths, double scale, int64_t key_quantisation, int64_t value_quantisation,
         int64_t block_size, Text query_layout, Text key_layout, int64_t mode, int64_t before,
         int64_t after, int64_t form, int64_t scales_in_key, int64_t tile, int64_t rope_width,
         Out out) {
  const Sequences all(query, key, query_lengths, key_lengths, table, query_layout, key_layout,
                      mode);
  attend_to_bytes(all, query, key, indices, block_size, scale, tile, rope_width, out, {}, {});
}

OPERATOR(aclnnKvQuantSparseFlashAttentionVllm, In query, Moved key, Moved value, In indices,
         MaybeIn key_scale, MaybeIn value_scale, MaybeIn table, MaybeIn query_lengths,
         MaybeIn key_lengths, double scale, int64_t key_quantisation, int64_t value_quantisation,
         int64_t block_size, Text query_layout, Text key_layout, int64_t mode, int64_t before,
         int64_t after, int64_t form, int64_t scales_in_key, int64_t tile, int64_t rope_width,
         bool keeps_sums, Out out, MaybeOut max, MaybeOut sum) {
  const Sequences all(query, key, query_lengths, key_lengths, table, query_layout, key_layout,
                      mode);
  attend_to_bytes(all, query, key, indices, block_size, scale, tile, rope_width, out, max, sum);
}

}  // namespace npuport::ops
