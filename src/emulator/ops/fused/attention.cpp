#include "emulator/ops/fused/attention.h"

#include <algorithm>
#include <limits>

#include "emulator/runtime/findings.h"

namespace npuport::ops {
namespace {

/// Looks at a corner only, which tells an inverted or a shifted triangle: the whole is 4 MB.
bool starts_as_causal_triangle(In mask) {
  constexpr int64_t kCorner = 8;
  const at::Tensor corner = mask.slice(-2, 0, kCorner).slice(-1, 0, kCorner).to(at::kBool);
  return corner.equal(at::ones_like(corner).triu_(1));
}

/// [batch, heads, rows, n] as [batch, key heads, rows of all the heads that share one, n].
at::Tensor by_key_head(In tensor, int64_t key_heads) {
  return tensor.unflatten(1, {key_heads, tensor.size(1) / key_heads}).flatten(2, 3);
}

/// Each head of `left` times the head of `shared` that serves it.
at::Tensor times_shared(In left, In shared) {
  return at::matmul(by_key_head(left, shared.size(1)), shared)
      .view({left.size(0), left.size(1), left.size(2), shared.size(3)});
}

at::Tensor for_each_head(In shared, int64_t heads) {
  return shared.size(1) == heads ? shared : shared.repeat_interleave(heads / shared.size(1), 1);
}

at::Tensor summed_by_key_head(In grad, int64_t key_heads) {
  return grad.size(1) == key_heads ? grad : grad.unflatten(1, {key_heads, -1}).sum(2);
}

void check_attention_shapes(const Attention& a) {
  require(a.k.size(1) > 0 && a.q.size(1) % a.k.size(1) == 0, "the ", a.q.size(1),
          " query heads cannot share ", a.k.size(1), " key heads equally");
  require(a.q.size(0) == a.k.size(0) && a.q.size(3) == a.k.size(3) &&
              a.k.sizes().slice(0, 3) == a.v.sizes().slice(0, 3),
          "as [batch, heads, sequence, width], the query ", a.q.sizes(), ", the key ", a.k.sizes(),
          " and the value ", a.v.sizes(), " do not fit");
}

/// Whether ATen's tiled kernel will do. For one query it saves nothing.
bool can_tile(const Attention& a) {
  return a.may_tile && !a.bias.defined() && !a.dropout.defined() && !a.sink.defined() &&
         (a.masking.hides_nothing() || a.masking.is_causal(a.q.size(2), a.k.size(2))) &&
         a.q.size(2) > 1 && a.q.size(3) == a.v.size(3) && a.q.numel() > 0 && a.k.numel() > 0 &&
         a.q.stride(3) == 1 && a.k.stride(3) == 1 && a.v.stride(3) == 1;
}

at::Tensor scores_of(const Attention& a) {
  at::Tensor scores = times_shared(a.q, a.k.mT()).mul_(a.scale);
  if (a.bias.defined()) scores.add_(a.bias);
  const at::Tensor hidden = a.masking.hidden(a.q.size(2), a.k.size(2));
  return hidden.defined() ? scores.masked_fill_(hidden, -INFINITY) : scores;
}

at::Tensor after_dropout(const Attention& a, In weights) {
  return a.dropout.defined() ? weights * a.dropout : weights;
}

at::Tensor sink_share(const Attention& a, In row_max) {
  return (upcast(a.sink).view({-1, 1, 1}) - row_max).exp_();
}

at::Tensor never_zero(In row_sum) { return row_sum.clamp_min(std::numeric_limits<float>::min()); }

}  // namespace

at::Tensor by_head(In tensor, Text layout, int64_t heads) {
  require(std::cmp_equal(tensor.dim(), layout.size()), "the layout ", layout,
          " does not fit a tensor of the shape ", tensor.sizes());
  if (layout == "BNSD") return tensor;
  if (layout == "BSND") return tensor.transpose(1, 2);
  if (layout == "NBSD") return tensor.transpose(0, 1);
  if (layout == "NTD" || layout == "NSD") return tensor.unsqueeze(0);
  if (layout == "TND") return tensor.transpose(0, 1).unsqueeze(0);
  require(layout == "BSH" || layout == "SBH", "there is no layout ", layout);
  require(heads > 0 && tensor.size(2) % heads == 0, "a width of ", tensor.size(2),
          " does not split into ", heads, " heads");
  const at::Tensor split = tensor.unflatten(2, {heads, tensor.size(2) / heads});
  return layout == "BSH" ? split.transpose(1, 2) : split.permute({1, 2, 0, 3});
}

std::vector<Span> packed_spans(Ints ends, int64_t total) {
  require(!ends.empty(), "packed sequences need their lengths");
  std::vector<Span> spans;
  int64_t start = 0;
  for (const int64_t end : ends) {
    require(end == 0 || (start <= end && end <= total), "the lengths ", ends,
            " must be running totals of at most ", total);
    spans.push_back({start, std::max(end, start) - start});
    start = std::max(end, start);
  }
  return spans;
}

Masking::Masking(at::Tensor mask, int64_t mode, int64_t before, int64_t after, Ints prefixes)
    : mask_(std::move(mask)),
      mode_(mode),
      // Callers say "no limit" with the largest integer, to which we add.
      before_(std::clamp<int64_t>(before, INT32_MIN, INT32_MAX)),
      after_(std::clamp<int64_t>(after, INT32_MIN, INT32_MAX)),
      prefixes_(prefixes) {
  const bool by_triangle = mode == kTopLeftCausal || mode == kBottomRightCausal || mode == kBand;
  if (!mask_.defined()) {
    if (!by_triangle) return;
    runtime::report("attention-mask", {{"case", "missing"}, {"sparse_mode", mode}});
    return;
  }
  if (mode < kBandAndMask || mode > kPrefix) not_emulated(c10::str("with the sparse mode ", mode));
  require(mask_.dim() >= 2 && mask_.dim() <= 4, "the mask has the shape ", mask_.sizes());
  require(mode != kPrefix || !prefixes.empty(), "the prefix mode needs the prefixes' lengths");
  if (by_triangle && !starts_as_causal_triangle(mask_)) {
    runtime::report("attention-mask", {{"case", "not-triangular"}, {"sparse_mode", mode}});
  }
}

Masking Masking::of_sequence(int64_t index) const {
  Masking one = *this;
  if (mask_.defined() && mask_.dim() > 2 && mask_.size(0) > 1)
    one.mask_ = mask_.narrow(0, index, 1);
  if (!prefixes_.empty()) one.prefixes_ = prefixes_.slice(index, 1);
  return one;
}

bool Masking::is_causal(int64_t queries, int64_t keys) const {
  return mask_.defined() &&
         (mode_ == kTopLeftCausal || (mode_ == kBottomRightCausal && queries == keys));
}

at::Tensor Masking::hidden(int64_t queries, int64_t keys) const {
  if (!mask_.defined()) return {};
  const auto given = [&] {
    const at::Tensor part = mask_.slice(-2, 0, queries).slice(-1, 0, keys);
    check_written(part);
    return part.to(at::kBool);
  };
  const at::Tensor ahead = at::arange(keys) - at::arange(queries).unsqueeze(1);
  const int64_t last = keys - queries;
  // In the modes that never read it, the mask is a fixed triangle that stands for the rule.
  switch (mode_) {
    case kBandAndMask:
      return given() | (ahead < -before_) | (ahead > after_);
    case kTopLeftCausal:
      return ahead > 0;
    case kBottomRightCausal:
      return ahead > last;
    case kBand:
      return (ahead < last - before_) | (ahead > last + after_);
    case kPrefix:
      return (ahead > last) & (at::arange(keys) >= at::tensor(prefixes_).view({-1, 1, 1, 1}));
    default:
      return given();
  }
}

Attention::Result Attention::forward() const {
  check_attention_shapes(*this);
  if (can_tile(*this)) {
    const auto [out, log_sum] = at::_scaled_dot_product_flash_attention_for_cpu(
        q, for_each_head(k, q.size(1)), for_each_head(v, q.size(1)), 0, !masking.hides_nothing(),
        std::nullopt, scale);
    return {out, log_sum.unsqueeze(-1), at::ones({}, q.options())};
  }
  const at::Tensor weights = scores_of(*this);
  const at::Tensor row_max = at::full({q.size(0), q.size(1), q.size(2), 1},
                                      std::numeric_limits<float>::lowest(), q.options());
  if (k.size(2) > 0) row_max.clamp_min_(weights.amax(-1, /*keepdim=*/true));
  if (sink.defined()) row_max.clamp_min_(upcast(sink).view({-1, 1, 1}));
  const at::Tensor row_sum = weights.sub_(row_max).exp_().sum(-1, /*keepdim=*/true);
  if (sink.defined()) row_sum.add_(sink_share(*this, row_max));
  return {times_shared(after_dropout(*this, weights), v).div_(never_zero(row_sum)), row_max,
          row_sum};
}

Attention::Gradients Attention::backward(In grad, const Result& result) const {
  check_attention_shapes(*this);
  const int64_t key_heads = k.size(1);
  if (can_tile(*this)) {
    const auto [dq, dk, dv] = at::_scaled_dot_product_flash_attention_for_cpu_backward(
        grad, q, for_each_head(k, q.size(1)), for_each_head(v, q.size(1)), result.out,
        (result.row_max + result.row_sum.log()).squeeze(-1), 0, !masking.hides_nothing(),
        std::nullopt, scale);
    return {dq, summed_by_key_head(dk, key_heads), summed_by_key_head(dv, key_heads)};
  }
  const at::Tensor row_sum = never_zero(result.row_sum);
  const at::Tensor weights = scores_of(*this).sub_(result.row_max).exp_().div_(row_sum);
  const at::Tensor mean = (grad * result.out).sum(-1, /*keepdim=*/true);
  const at::Tensor by_score =
      after_dropout(*this, times_shared(grad, v.mT())).sub_(mean).mul_(weights);
  const auto summed_over_queries = [&](In left, In right) {
    return at::matmul(by_key_head(left, key_heads).mT(), by_key_head(right, key_heads));
  };
  return {times_shared(by_score, k).mul_(scale), summed_over_queries(by_score, q).mul_(scale),
          summed_over_queries(after_dropout(*this, weights), grad), by_score,
          sink.defined() ? -(sink_share(*this, result.row_max) / row_sum * mean).sum({0, 2, 3})
                         : at::Tensor()};
}

}  // namespace npuport::ops
