// Loss functions and their gradients. Reductions are numbered as in ATen.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

at::Tensor reduced(In losses, int64_t reduction) {
  if (reduction == at::Reduction::Mean) return losses.mean();
  return reduction == at::Reduction::Sum ? losses.sum() : losses;
}

/// The gradient of `reduced` times each loss's own.
at::Tensor chained(In grad, In slopes, int64_t reduction) {
  const at::Tensor product = wide(grad) * slopes;
  return reduction == at::Reduction::Mean ? product / product.numel() : product;
}

/// Class weights come in any float dtype.
at::Tensor weights_for(In weight, In scores) { return weight.to(scores.scalar_type()); }

}  // namespace

// Classification

OPERATOR(aclnnNLLLoss, In self, In target, In weight, int64_t reduction, int64_t ignore_index,
         Out out, Out total_weight) {
  const at::Tensor scores = wide(self);
  const auto [loss, total] = at::nll_loss_forward(
      scores, target.to(at::kLong), weights_for(weight, scores), reduction, ignore_index);
  out.store_reshaped(loss);
  total_weight.store_reshaped(total);
}

OPERATOR(aclnnNLLLossBackward, In grad, Moved self, In target, In weight, int64_t reduction,
         int64_t ignore_index, In total_weight, Out out) {
  const auto like_self = [&](In tensor) { return tensor.to(self.scalar_type()); };
  at::nll_loss_backward_out(out, like_self(grad), self, target.to(at::kLong), like_self(weight),
                            reduction, ignore_index, like_self(total_weight));
}

OPERATOR(aclnnNLLLoss2d, In self, In target, In weight, int64_t reduction, int64_t ignore_index,
         Out out, Out total_weight) {
  const at::Tensor scores = wide(self);
  const auto [loss, total] = at::nll_loss2d_forward(
      scores, target.to(at::kLong), weights_for(weight, scores), reduction, ignore_index);
  out.store_reshaped(loss);
  total_weight.store_reshaped(total);
}

OPERATOR(aclnnNLLLoss2dBackward, In grad, Moved self, In target, In weight, int64_t reduction,
         int64_t ignore_index, In total_weight, Out out) {
  const at::Tensor scores = wide(self);
  out =
      at::nll_loss2d_backward(wide(grad), scores, target.to(at::kLong), weights_for(weight, scores),
                              reduction, ignore_index, wide(total_weight));
}

OPERATOR(aclnnBinaryCrossEntropy, In self, In target, MaybeIn weight, int64_t reduction, Out out) {
  out = at::binary_cross_entropy(wide(self), wide(target), wide(weight), reduction);
}
OPERATOR(aclnnBinaryCrossEntropyBackward, In grad, In self, In target, MaybeIn weight,
         int64_t reduction, Out out) {
  out = at::binary_cross_entropy_backward(wide(grad), wide(self), wide(target), wide(weight),
                                          reduction);
}
OPERATOR(aclnnBinaryCrossEntropyWithLogits, In self, In target, MaybeIn weight,
         MaybeIn positive_weight, int64_t reduction, Out out) {
  out = at::binary_cross_entropy_with_logits(wide(self), wide(target), wide(weight),
                                             wide(positive_weight), reduction);
}

OPERATOR(aclnnBinaryCrossEntropyWithLogitsBackward, In grad, In self, In target, MaybeIn weight,
         MaybeIn positive_weight, int64_t reduction, Out out) {
  const at::Tensor label = wide(target);
  const at::Tensor positive = positive_weight ? label * *positive_weight : label;
  const at::Tensor slopes = (positive + 1 - label) * wide(self).sigmoid() - positive;
  out = chained(grad, weight ? slopes * *weight : slopes, reduction);
}

OPERATOR(aclnnSoftMarginLoss, In self, In target, int64_t reduction, Out out) {
  out = at::soft_margin_loss(wide(self), wide(target), reduction);
}
OPERATOR(aclnnSoftMarginLossBackward, In grad, In self, In target, int64_t reduction, Out out) {
  out = at::soft_margin_loss_backward(wide(grad), wide(self), wide(target), reduction);
}

OPERATOR(aclnnMultilabelMarginLoss, In self, In target, int64_t reduction, Out out, Out is_target) {
  const auto [loss, mask] =
      at::multilabel_margin_loss_forward(wide(self), target.to(at::kLong), reduction);
  out.store_reshaped(loss);
  is_target.store_reshaped(mask);
}

// Regression

OPERATOR(aclnnMseLoss, In self, In target, int64_t reduction, Out out) {
  out = at::mse_loss(wide(self), wide(target), reduction);
}
OPERATOR(aclnnMseLossBackward, In grad, In self, In target, int64_t reduction, Out out) {
  out = chained(grad, 2 * (wide(self) - target), reduction);
}
OPERATOR(aclnnL1Loss, In self, In target, int64_t reduction, Out out) {
  out = reduced((wide(self) - target).abs(), reduction);
}
OPERATOR(aclnnL1LossBackward, In grad, In self, In target, int64_t reduction, Out out) {
  out = chained(grad, (wide(self) - target).sgn(), reduction);
}
OPERATOR(aclnnSmoothL1Loss, In self, In target, int64_t reduction, float beta, Out out) {
  out = at::smooth_l1_loss(wide(self), wide(target), reduction, beta);
}
OPERATOR(aclnnSmoothL1LossBackward, In grad, In self, In target, int64_t reduction, float beta,
         Out out) {
  out = at::smooth_l1_loss_backward(wide(grad), wide(self), wide(target), reduction, beta);
}

// Distributions and sequences

OPERATOR(aclnnKlDiv, In self, In target, int64_t reduction, bool log_target, Out out) {
  out = at::kl_div(wide(self), wide(target), reduction, log_target);
}

OPERATOR(aclnnKlDivBackward, In grad, Moved self, In target, int64_t reduction, bool log_target,
         Out out) {
  const at::Tensor slopes = log_target ? -wide(target).exp() : -wide(target);
  out = chained(grad, slopes.expand(at::infer_size(self.sizes(), target.sizes())), reduction)
            .sum_to_size(out.sizes());
}

OPERATOR(aclnnKlDivTargetBackward, In grad, In self, In target, int64_t reduction, bool log_target,
         Out out) {
  const at::Tensor given = wide(target);
  const at::Tensor slopes = log_target ? given.exp() * (given + 1 - self)
                                       : at::where(given > 0, given.log() + 1 - self, 0);
  out = chained(grad, slopes, reduction).sum_to_size(out.sizes());
}

/// torch_npu pads the last dimension of `log_alpha`.
OPERATOR(aclnnCtcLoss, In log_probs, In targets, Ints input_lengths, Ints target_lengths,
         int64_t blank, bool zero_infinity, Out loss, Out log_alpha) {
  const auto [likelihood, alpha] =
      at::_ctc_loss(wide(log_probs), targets, input_lengths, target_lengths, blank, zero_infinity);
  loss = likelihood;
  log_alpha = at::constant_pad_nd(alpha, {0, log_alpha.size(-1) - alpha.size(-1)});
}

OPERATOR(aclnnCtcLossBackward, In grad, In log_probs, In targets, Ints input_lengths,
         Ints target_lengths, In loss, Moved log_alpha, int64_t blank, bool zero_infinity,
         Out out) {
  const int64_t longest = target_lengths.empty() ? 0 : std::ranges::max(target_lengths);
  const at::Tensor alpha = wide(log_alpha).narrow(-1, 0, 2 * longest + 1).contiguous();
  out = at::_ctc_loss_backward(wide(grad), wide(log_probs), targets, input_lengths, target_lengths,
                               wide(loss), alpha, blank, zero_infinity);
}

}  // namespace npuport::ops
