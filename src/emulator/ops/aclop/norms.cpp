// Batch, layer and group normalisation. These pass variances where torch has inverse deviations.
#include "emulator/ops/aclop/node.h"

namespace npuport::ops::aclop {
namespace {

/// A value for each channel, shaped to broadcast over `x`.
at::Tensor by_channel(In values, In x) {
  at::DimVector shape(x.dim(), 1);
  shape[1] = x.size(1);
  return upcast(values).reshape(shape);
}

at::Tensor channel_sums(In x) { return x.transpose(0, 1).flatten(1).sum(1); }

double elements_per_channel(In x) {
  return static_cast<double>(x.numel()) / static_cast<double>(x.size(1));
}

at::Tensor inverse_deviation(Node& op, In variance, In x) {
  return (by_channel(variance, x) + op.real("epsilon")).rsqrt();
}

at::Tensor standardised(Node& op, In x, In mean, In variance) {
  return (upcast(x) - by_channel(mean, x)) * inverse_deviation(op, variance, x);
}

}  // namespace

ACLOP(BNInfer) {
  const In x = op[0];
  op.give(standardised(op, x, op[3], op[4]) * by_channel(op[1], x) + by_channel(op[2], x));
}
ACLOP(BNInferGrad) {
  op.give(op[0] * by_channel(op[1], op[0]) * inverse_deviation(op, op[2], op[0]));
}

ACLOP(BNTrainingReduce) {
  op.implied({"epsilon"});
  const at::Tensor x = upcast(op[0]);
  op.give(channel_sums(x), channel_sums(x.square()));
}

/// Takes x, its two sums, the scale, the offset and the two running statistics.
ACLOP(BNTrainingUpdate) {
  const In x = op[0];
  const double count = elements_per_channel(x), factor = op.real("factor");
  const at::Tensor mean = op[1].flatten() / count;
  const at::Tensor variance = (op[2].flatten() / count - mean.square()).clamp_min(0);
  op.give(standardised(op, x, mean, variance) * by_channel(op[3], x) + by_channel(op[4], x),
          op[5].flatten().lerp(mean, factor),
          op[6].flatten().lerp(variance * (count / std::max(count - 1, 1.0)), factor), mean,
          variance);
}

ACLOP(BNTrainingUpdateGrad) {
  const at::Tensor grad = upcast(op[0]);
  op.give(channel_sums(grad * standardised(op, op[1], op[2], op[3])), channel_sums(grad));
}

/// Takes the gradient, x, the gradients of the scale and the offset, the scale and the statistics.
ACLOP(BNTrainingReduceGrad) {
  const In x = op[1];
  const at::Tensor shared =
      standardised(op, x, op[5], op[6]) * by_channel(op[2], x) + by_channel(op[3], x);
  op.give((op[0] - shared / elements_per_channel(x)) * by_channel(op[4], x) *
          inverse_deviation(op, op[6], x));
}

ACLOP(BN3DTrainingReduce) { BNTrainingReduce_body(op); }
ACLOP(BN3DTrainingUpdate) { BNTrainingUpdate_body(op); }
ACLOP(BN3DTrainingUpdateGrad) { BNTrainingUpdateGrad_body(op); }
ACLOP(BN3DTrainingReduceGrad) { BNTrainingReduceGrad_body(op); }

/// The gradient's operator is given no epsilon, so we leave it in the variance.
ACLOP(LayerNorm) {
  op.implied({"begin_norm_axis", "begin_params_axis"});
  const at::Tensor scale = at::atleast_1d(upcast(op[1])), offset = at::atleast_1d(upcast(op[2]));
  const auto [y, mean, rstd] =
      at::native_layer_norm(upcast(op[0]), scale.sizes(), scale, offset, op.real("epsilon"));
  op.give(y, mean, rstd.pow(-2));
}
ACLOP(LayerNormGrad) {
  const at::Tensor scale = upcast(op[4]);
  op.give(at::native_layer_norm_backward(upcast(op[0]), upcast(op[1]), scale.sizes(), upcast(op[3]),
                                         upcast(op[2]).rsqrt(), scale, scale, {true, true, true}));
}

ACLOP(GroupNorm) {
  op.implied({"is_training"});
  const at::Tensor x = upcast(op[0]);
  const double eps = op.real("eps");
  const auto [y, mean, rstd] = at::native_group_norm(
      x, upcast(op[1]), upcast(op[2]), x.size(0), x.size(1),
      c10::multiply_integers(x.sizes().slice(2)), op.integer("num_groups"), eps);
  op.give(y, mean, rstd.pow(-2) - eps);
}

}  // namespace npuport::ops::aclop
