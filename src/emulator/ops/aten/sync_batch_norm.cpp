// The steps of SyncBatchNorm, for which ATen has no CPU kernels. Channels are dimension 1.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// One value a channel, shaped to broadcast against `like`.
at::Tensor by_channel(In values, In like) {
  at::DimVector shape(like.dim(), 1);
  shape[1] = -1;
  return upcast(values).reshape(shape);
}

/// One row a channel.
at::Tensor rows(In tensor) { return upcast(tensor).transpose(0, 1).flatten(1); }

}  // namespace

OPERATOR(aclnnBatchNormStats, In self, double eps, Out mean, Out invstd) {
  const auto [variance, average] = at::var_mean(rows(self), 1, /*unbiased=*/false);
  mean = average;
  invstd = (variance + eps).rsqrt();
}

/// Merges the statistics of several devices, a row each.
OPERATOR(aclnnBatchNormGatherStatsWithCounts, Moved self, In means, In invstds,
         MaybeInOut running_mean, MaybeInOut running_var, double momentum, double eps, In counts,
         Out mean, Out invstd) {
  const at::Tensor weights = counts.to(at::kFloat).reshape({-1, 1});
  const at::Tensor total = weights.sum();
  const at::Tensor average = (means * weights).sum(0) / total;
  const at::Tensor spreads = upcast(invstds).pow(-2) - eps + (means - average).square();
  // A device that saw nothing has no statistics.
  const at::Tensor squares = at::where(weights > 0, spreads * weights, 0).sum(0);
  mean = average;
  invstd = (squares / total + eps).rsqrt();
  if (running_mean.defined())
    running_mean = upcast(running_mean) * (1 - momentum) + average * momentum;
  if (running_var.defined())
    running_var = upcast(running_var) * (1 - momentum) + squares / (total - 1) * momentum;
}

OPERATOR(aclnnBatchNormElemt, In self, MaybeIn weight, MaybeIn bias, In mean, In invstd, double eps,
         Out out) {
  at::Tensor result = (upcast(self) - by_channel(mean, self)) * by_channel(invstd, self);
  if (weight) result.mul_(by_channel(*weight, self));
  if (bias) result.add_(by_channel(*bias, self));
  out = result;
}

OPERATOR(aclnnBatchNormReduceBackward, In grad, In self, In mean, In invstd, MaybeIn weight,
         bool for_self, bool for_weight, bool for_bias, MaybeOut grad_sum, MaybeOut grad_dot,
         MaybeOut grad_weight, MaybeOut grad_bias) {
  const at::Tensor sum = rows(grad).sum(1);
  const at::Tensor dot = rows(grad * (upcast(self) - by_channel(mean, self))).sum(1);
  store(std::tuple(sum, dot, dot * invstd, sum), grad_sum, grad_dot, grad_weight, grad_bias);
}

OPERATOR(aclnnBatchNormElemtBackward, In grad, In self, In mean, In invstd, MaybeIn weight,
         In grad_sum, In grad_dot, In counts, Out out) {
  const at::Tensor total = counts.sum();
  const at::Tensor scale = by_channel(invstd, self);
  const at::Tensor projection =
      (upcast(self) - by_channel(mean, self)) * scale.square() * by_channel(grad_dot, self);
  const at::Tensor result =
      (upcast(grad) - (by_channel(grad_sum, self) + projection) / total) * scale;
  out = weight ? result * by_channel(*weight, self) : result;
}

OPERATOR(aclnnBatchNormReduce, In self, Out sum, Out square_sum) {
  const at::Tensor values = rows(self);
  sum = values.sum(1);
  square_sum = values.square().sum(1);
}

OPERATOR(aclnnSyncBatchNormGatherStats, In sums, In square_sums, In counts, InOut running_mean,
         InOut running_variance, float momentum, float eps, Out mean, Out inverse_deviation) {
  const at::Tensor count = counts.sum();
  const at::Tensor average = upcast(sums).sum(0) / count;
  const at::Tensor variance = upcast(square_sums).sum(0) / count - average.square();
  running_mean = upcast(running_mean).lerp(average, momentum);
  running_variance = upcast(running_variance).lerp(variance * count / (count - 1), momentum);
  mean = average;
  inverse_deviation = (variance + eps).rsqrt();
}

}  // namespace npuport::ops
