// Softmax joined with masks, with a loss, and with sampling's filters.
#include "emulator/ops/aclop/node.h"

namespace npuport::ops {
namespace {

at::Tensor hidden_scores(In x, In mask, bool causal) {
  return causal ? at::ones({x.size(-2), x.size(-1)}, at::kBool).triu_(1) : mask.to(at::kBool);
}

/// A hidden score becomes -10000, so a row that is all hidden gets equal weights.
at::Tensor scaled_masked_softmax(In x, In mask, double scale, bool causal) {
  return (upcast(x) * scale).masked_fill_(hidden_scores(x, mask, causal), -10000).softmax(-1);
}

at::Tensor scaled_masked_softmax_gradient(In grad, In y, In mask, double scale, bool causal) {
  return at::_softmax_backward_data(upcast(grad), upcast(y), -1, at::kFloat)
      .mul_(scale)
      .masked_fill_(hidden_scores(y, mask, causal), 0);
}

/// How much each log-probability counts towards the loss, which is minus their weighted sum.
at::Tensor loss_weights(In log_prob, In target, MaybeIn class_weights, Text reduction,
                        int64_t ignored, double smoothing) {
  require(reduction == "mean" || reduction == "sum" || reduction == "none",
          "there is no reduction ", reduction);
  const int64_t classes = log_prob.size(1);
  const at::Tensor by_class = class_weights ? upcast(*class_weights) : at::ones({classes});
  const at::Tensor counted = (target != ignored).unsqueeze(1);
  const at::Tensor labels = target.to(at::kLong).unsqueeze(1) * counted;
  const at::Tensor own = by_class.expand_as(log_prob).gather(1, labels) * counted;
  at::Tensor weights = counted * (by_class * smoothing / classes);
  weights.scatter_add_(1, labels, own * (1 - smoothing));
  return reduction == "mean" ? weights.div_(own.sum()) : weights;
}

}  // namespace

OPERATOR(aclnnScaledMaskedSoftmax, In x, In mask, double scale, bool causal, Out out) {
  out = scaled_masked_softmax(x, mask, scale, causal);
}

OPERATOR(aclnnScaledMaskedSoftmaxBackward, In grad, In y, In mask, double scale, bool causal,
         Out out) {
  out = scaled_masked_softmax_gradient(grad, y, mask, scale, causal);
}

ACLOP(ScaledMaskedSoftmax) {
  op.give(scaled_masked_softmax(op[0], op[1], op.real("scale"), op.flag("fixed_triu_mask")));
}

ACLOP(ScaledMaskedSoftmaxGrad) {
  op.give(scaled_masked_softmax_gradient(op[0], op[1], op[2], op.real("scale"),
                                         op.flag("fixed_triu_mask")));
}

/// `x` is [batch, windows, heads, queries, keys], or has the first two axes joined.
OPERATOR(aclnnMaskedSoftmaxWithRelPosBias, In x, MaybeIn mask, In bias, double scale,
         int64_t inner_precise, Out out) {
  const at::Tensor by_window = mask && mask->dim() == 3 ? mask->unsqueeze(1) : mask.value_or(bias);
  at::Tensor scores = upcast(x) * scale;
  if (mask && x.dim() == 4) scores = scores.unflatten(0, {-1, by_window.size(-4)});
  if (mask) scores = scores + by_window;
  out.store_reshaped((scores + bias).softmax(-1));
}

OPERATOR(aclnnCrossEntropyLoss, In x, In target, MaybeIn class_weights, Text reduction,
         int64_t ignored, double smoothing, double z_scale, bool wants_z_loss, Out loss,
         Out log_prob, Raw z_loss, Raw log_sum) {
  if (z_scale != 0 || wants_z_loss) not_emulated("with a z-loss");
  const at::Tensor logs = upcast(x).log_softmax(1);
  const at::Tensor weights =
      loss_weights(logs, target, class_weights, reduction, ignored, smoothing);
  const at::Tensor losses = -(weights * logs.masked_fill(weights == 0, 0)).sum(1);
  loss.store_reshaped(reduction == "none" ? losses : losses.sum());
  log_prob = logs;
}

OPERATOR(aclnnCrossEntropyLossGrad, In grad, In log_prob, In target, MaybeIn class_weights,
         Raw grad_z_loss, Raw log_sum, Text reduction, int64_t ignored, double smoothing,
         double z_scale, Out out) {
  if (z_scale != 0) not_emulated("with a z-loss");
  const at::Tensor weights =
      loss_weights(log_prob, target, class_weights, reduction, ignored, smoothing);
  out =
      (upcast(log_prob).exp() * weights.sum(1, /*keepdim=*/true) - weights) * grad.reshape({-1, 1});
}

/// Sets to -inf the logits outside each row's `k` largest, and then those outside the mass `p`.
OPERATOR(aclnnApplyTopKTopP, In logits, MaybeIn p, MaybeIn k, Out out) {
  const auto [sorted, order] = logits.sort(/*stable=*/true, -1, /*descending=*/false);
  if (k) {
    const at::Tensor least = sorted.gather(1, logits.size(1) - k->to(at::kLong).unsqueeze(1));
    sorted.masked_fill_(sorted < least, -INFINITY);
  }
  if (p) {
    const at::Tensor outside =
        upcast(sorted).softmax(-1).cumsum_(-1) <= 1 - upcast(*p).unsqueeze(1);
    outside.select(1, -1).fill_(false);
    sorted.masked_fill_(outside, -INFINITY);
  }
  out.scatter_(1, order, sorted);
}

}  // namespace npuport::ops
