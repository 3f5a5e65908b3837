// Training attention: npu_fusion_attention, and through it scaled_dot_product_attention.
#include "emulator/ops/aten/random.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// A view of `tensor` as [batch, heads, sequence, width].
at::Tensor by_head(In tensor, Text layout, int64_t heads) {
  if (layout == "BNSD") return tensor;
  if (layout == "BSND") return tensor.transpose(1, 2);
  if (layout == "BSH") return tensor.unflatten(2, {heads, -1}).transpose(1, 2);
  if (layout == "SBH") return tensor.unflatten(2, {heads, -1}).permute({1, 2, 0, 3});
  reject(c10::str("there is no layout ", layout));
}

enum SparseMode : int64_t { kDefault, kAllMask, kTopLeftCausal, kBottomRightCausal, kBand };

struct Masking {
  Raw mask;
  int64_t before;
  int64_t after;
  int64_t mode;

  /// True where a query may not see a key; undefined if every query sees every key.
  [[nodiscard]] at::Tensor hidden(int64_t queries, int64_t keys) const {
    if (mask == nullptr) return {};
    const auto outside = [&](int64_t lowest, int64_t highest) {
      const at::Tensor distance = at::arange(keys) - at::arange(queries).unsqueeze(1);
      return (distance < lowest) | (distance > highest);
    };
    // From the causal modes on, the mask is a fixed triangle that stands for the rule.
    switch (mode) {
      case kDefault:
        return mask->view().to(at::kBool) | outside(-before, after);
      case kAllMask:
        return mask->view().to(at::kBool);
      case kTopLeftCausal:
        return outside(-queries, 0);
      case kBottomRightCausal:
        return outside(-queries, keys - queries);
      case kBand:
        return outside(keys - queries - before, keys - queries + after);
      default:
        not_emulated(c10::str("with the sparse mode ", mode));
    }
  }
};

/// What the forward and the backward pass share. Its tensors are by head, and in float32.
struct Attention {
  Attention(In query, In key, In value, Text layout, int64_t heads)
      : q(wide(by_head(query, layout, heads))),
        key_heads(layout.ends_with('H') ? key.size(2) / q.size(3)
                                        : by_head(key, layout, 0).size(1)),
        k(for_each_query_head(wide(by_head(key, layout, key_heads)))),
        v(for_each_query_head(wide(by_head(value, layout, key_heads)))) {}

  at::Tensor q;
  int64_t key_heads;
  at::Tensor k;
  at::Tensor v;

  [[nodiscard]] at::Tensor for_each_query_head(In shared) const {
    return key_heads == q.size(1) ? shared : shared.repeat_interleave(q.size(1) / key_heads, 1);
  }

  [[nodiscard]] at::Tensor summed_by_key_head(In grad) const {
    return key_heads == q.size(1) ? grad : grad.unflatten(1, {key_heads, -1}).sum(2);
  }

  /// Whether ATen's tiled kernel will do, which never holds all the scores.
  [[nodiscard]] bool can_tile(MaybeIn bias, double keep, const Masking& masking) const {
    return !bias && keep == 1 && (masking.mask == nullptr || masking.mode == kTopLeftCausal) &&
           q.size(3) == v.size(3) && q.numel() > 0 && k.numel() > 0 && q.stride(3) == 1 &&
           k.stride(3) == 1 && v.stride(3) == 1;
  }

  [[nodiscard]] at::Tensor scores(MaybeIn bias, double scale, const Masking& masking) const {
    at::Tensor result = at::matmul(q, k.mT());
    if (bias) result.add_(*bias);
    result.mul_(scale);
    const at::Tensor hidden = masking.hidden(q.size(2), k.size(2));
    return hidden.defined() ? result.masked_fill_(hidden, -INFINITY) : result;
  }
};

at::Tensor dropped(In weights, MaybeIn mask, double keep) {
  return keep == 1 || !mask ? weights : weights * kept_elements(*mask, weights.sizes()) / keep;
}

}  // namespace

/// The two statistics stand for a row's log-sum-exp, `row_max + log(row_sum)`, eight times over.
OPERATOR(aclnnFlashAttentionScore, In query, In key, In value, MaybeIn bias, MaybeIn drop_mask,
         Raw padding_mask, Raw mask, Ints prefix, double scale, double keep, int64_t before,
         int64_t after, int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode,
         Out row_max, Out row_sum, MaybeOut softmax, Out out) {
  const Attention attention(query, key, value, layout, heads);
  const Masking masking{mask, before, after, sparse_mode};
  at::Tensor result;
  at::Tensor log_sum;
  if (attention.can_tile(bias, keep, masking)) {
    std::tie(result, log_sum) = at::_scaled_dot_product_flash_attention_for_cpu(
        attention.q, attention.k, attention.v, 0, mask != nullptr, std::nullopt, scale);
  } else {
    const at::Tensor scores = attention.scores(bias, scale, masking);
    log_sum = at::logsumexp(scores, -1);
    result = at::matmul(dropped(at::_safe_softmax(scores, -1), drop_mask, keep), attention.v);
  }
  Output{by_head(out, layout, heads)}.store(result);
  row_max.copy_(log_sum.unsqueeze(-1));
  row_sum.fill_(1);
}

OPERATOR(aclnnFlashAttentionScoreGrad, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, Ints prefix, double scale, double keep, int64_t before, int64_t after,
         int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode, Out grad_query,
         Out grad_key, Out grad_value, MaybeOut grad_bias) {
  const Attention attention(query, key, value, layout, heads);
  const Masking masking{mask, before, after, sparse_mode};
  const at::Tensor dy = wide(by_head(grad, layout, heads));
  const at::Tensor y = wide(by_head(result, layout, heads));
  const at::Tensor log_sum = row_max.select(-1, 0) + row_sum.select(-1, 0).log();
  at::Tensor dq;
  at::Tensor dk;
  at::Tensor dv;
  if (attention.can_tile(bias, keep, masking)) {
    std::tie(dq, dk, dv) = at::_scaled_dot_product_flash_attention_for_cpu_backward(
        dy, attention.q, attention.k, attention.v, y, log_sum, 0, mask != nullptr, std::nullopt,
        scale);
  } else {
    // A row that sees no key has no weights.
    const at::Tensor weights = (attention.scores(bias, scale, masking) -
                                log_sum.nan_to_num(NAN, INFINITY, 0).unsqueeze(-1))
                                   .exp_();
    const at::Tensor by_weight = dropped(at::matmul(dy, attention.v.mT()), drop_mask, keep);
    const at::Tensor by_score = weights * (by_weight - (dy * y).sum(-1, /*keepdim=*/true)) * scale;
    dq = at::matmul(by_score, attention.k);
    dk = at::matmul(by_score.mT(), attention.q);
    dv = at::matmul(dropped(weights, drop_mask, keep).mT(), dy);
    if (grad_bias.defined() && grad_bias.numel() > 0)
      grad_bias = by_score.sum_to_size(grad_bias.sizes());
  }
  Output{by_head(grad_query, layout, heads)}.store(dq);
  Output{by_head(grad_key, layout, attention.key_heads)}.store(attention.summed_by_key_head(dk));
  Output{by_head(grad_value, layout, attention.key_heads)}.store(attention.summed_by_key_head(dv));
}

}  // namespace npuport::ops
