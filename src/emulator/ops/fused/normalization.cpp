// RMS norm, and norms joined with the step before or after them.
#include "emulator/ops/fused/normalization.h"

namespace npuport::ops {
namespace {

at::DimVector normalized_axes(In x, In gamma) {
  require(gamma.dim() > 0 && gamma.dim() <= x.dim() &&
              x.sizes().slice(x.dim() - gamma.dim()) == gamma.sizes(),
          "gamma's shape ", gamma.sizes(), " must be the end of the input's, ", x.sizes());
  at::DimVector axes;
  for (int64_t axis = -gamma.dim(); axis < 0; ++axis) axes.push_back(axis);
  return axes;
}

/// The two terms are added in their own dtype, as they would be apart.
at::Tensor residual_sum(In left, In right) {
  require(left.sizes() == right.sizes(), "the terms have the shapes ", left.sizes(), " and ",
          right.sizes());
  return left + right;
}

void store_rms_norm(In x, In gamma, double epsilon, const Output& out, const Output& rstd) {
  const auto [result, inverse] = rms_norm(x, gamma, epsilon);
  out.store(result);
  if (rstd.defined() && rstd.numel() > 0) rstd.store_reshaped(inverse);
}

void store_layer_norm(In x, In gamma, In beta, double epsilon, const Output& out,
                      const Output& mean, const Output& rstd) {
  const auto [result, means, inverse] =
      at::native_layer_norm(x, gamma.sizes(), upcast(gamma), upcast(beta), epsilon);
  out.store(result);
  mean.store_reshaped(means);
  rstd.store_reshaped(inverse);
}

/// The gradients of the input, of gamma and of beta.
auto layer_norm_gradients(In grad, In x, In gamma, In mean, In rstd) {
  return at::native_layer_norm_backward(upcast(grad).contiguous(), x, gamma.sizes(),
                                        mean.contiguous(), rstd.contiguous(), upcast(gamma),
                                        upcast(gamma), {true, true, true});
}

auto channel_group_norm(In x, MaybeIn gamma, MaybeIn beta, int64_t groups, double epsilon) {
  return at::native_group_norm(upcast(x).contiguous(), upcast(gamma), upcast(beta), x.size(0),
                               x.size(1), c10::multiply_integers(x.sizes().slice(2)), groups,
                               epsilon);
}

}  // namespace

std::tuple<at::Tensor, at::Tensor> rms_norm(In x, In gamma, double epsilon) {
  const at::Tensor values = upcast(x);
  const at::Tensor rstd =
      values.square().mean(normalized_axes(x, gamma), /*keepdim=*/true).add_(epsilon).rsqrt_();
  return {(values * rstd).mul_(gamma), rstd};
}

OPERATOR(aclnnRmsNorm, In x, In gamma, double epsilon, Out out, MaybeOut rstd) {
  store_rms_norm(x, gamma, epsilon, out, rstd);
}

OPERATOR(aclnnGemmaRmsNorm, In x, In gamma, double epsilon, Out out, MaybeOut rstd) {
  store_rms_norm(x, upcast(gamma) + 1, epsilon, out, rstd);
}

OPERATOR(aclnnRmsNormGrad, In grad, In x, In rstd, In gamma, Out grad_x, Out grad_gamma) {
  const at::Tensor normalized = x * rstd;
  const at::Tensor scaled = upcast(grad) * gamma;
  const at::Tensor along = (scaled * normalized).mean(normalized_axes(x, gamma), /*keepdim=*/true);
  grad_x = (scaled - normalized * along) * rstd;
  grad_gamma = (grad * normalized).sum_to_size(gamma.sizes());
}

OPERATOR(aclnnAddRmsNorm, In x1, In x2, In gamma, double epsilon, Out out, MaybeOut rstd, Out sum) {
  sum = residual_sum(x1, x2);
  store_rms_norm(sum, gamma, epsilon, out, rstd);
}

/// Leaves the result in `x1` and the sum in `x2`.
OPERATOR(aclnnInplaceAddRmsNorm, InOut x1, InOut x2, In gamma, double epsilon, MaybeOut rstd) {
  x2 = residual_sum(x1, x2);
  store_rms_norm(x2, gamma, epsilon, x1, rstd);
}

OPERATOR(aclnnAddRmsNormCast, In x1, In x2, In gamma, double epsilon, Out as_float, Out out,
         MaybeOut rstd, Out sum) {
  sum = residual_sum(x1, x2);
  store_rms_norm(sum, gamma, epsilon, out, rstd);
  as_float = out;
}

OPERATOR(aclnnAddLayerNorm, In x1, In x2, In gamma, In beta, MaybeIn bias, double epsilon,
         bool wants_sum, Out out, Out mean, Out rstd, Out sum) {
  const at::Tensor x = residual_sum(upcast(x1), bias ? upcast(x2) + *bias : x2);
  store_layer_norm(x, gamma, beta, epsilon, out, mean, rstd);
  if (wants_sum) sum = x;
}

OPERATOR(aclnnAddLayerNormGrad, In grad, In x1, In x2, In rstd, In mean, In gamma, MaybeIn grad_sum,
         Out grad_x, Out grad_gamma, Out grad_beta) {
  const auto gradients =
      layer_norm_gradients(grad, residual_sum(upcast(x1), x2), gamma, mean, rstd);
  if (grad_sum) std::get<0>(gradients).add_(*grad_sum);
  store(gradients, grad_x, grad_gamma, grad_beta);
}

OPERATOR(aclnnDeepNorm, In x, In branch, In beta, In gamma, double alpha, double epsilon, Out mean,
         Out rstd, Out out) {
  store_layer_norm(residual_sum(upcast(x) * alpha, branch), gamma, beta, epsilon, out, mean, rstd);
}

OPERATOR(aclnnDeepNormGrad, In grad, In x, In branch, In gamma, In mean, In rstd, double alpha,
         Out grad_x, Out grad_branch, Out grad_beta, Out grad_gamma) {
  const auto gradients =
      layer_norm_gradients(grad, residual_sum(upcast(x) * alpha, branch), gamma, mean, rstd);
  store(gradients, grad_branch, grad_gamma, grad_beta);
  grad_x = std::get<0>(gradients) * alpha;
}

OPERATOR(aclnnGroupNormSilu, In x, MaybeIn gamma, MaybeIn beta, int64_t groups, double epsilon,
         Out out, Out mean, Out rstd) {
  auto results = channel_group_norm(x, gamma, beta, groups, epsilon);
  at::silu_(std::get<0>(results));
  store(results, out, mean, rstd);
}

OPERATOR(aclnnGroupNormSwish, In x, In gamma, In beta, int64_t groups, Text format, double epsilon,
         bool activate, double slope, Out out, Out mean, Out rstd) {
  const auto results = channel_group_norm(x, gamma, beta, groups, epsilon);
  const at::Tensor& y = std::get<0>(results);
  if (activate) y.mul_((y * slope).sigmoid_());
  store(results, out, mean, rstd);
}

OPERATOR(aclnnGroupNormSwishGrad, In grad, In mean, In rstd, In x, In gamma, In beta,
         int64_t groups, Text format, double slope, bool wants_gamma, bool wants_beta, Out grad_x,
         MaybeOut grad_gamma, MaybeOut grad_beta) {
  const at::Tensor input = upcast(x).contiguous().view({x.size(0), x.size(1), -1});
  const at::Tensor y =
      ((input.view({x.size(0), groups, -1}) - mean.unsqueeze(2)) * rstd.unsqueeze(2))
          .view_as(input)
          .mul_(gamma.unsqueeze(1))
          .add_(beta.unsqueeze(1));
  const auto [dx, dgamma, dbeta] = at::native_group_norm_backward(
      at::silu_backward(upcast(grad).contiguous().view_as(y), y * slope), input,
      upcast(mean).contiguous(), upcast(rstd).contiguous(), upcast(gamma), x.size(0), x.size(1),
      input.size(2), groups, {true, true, true});
  grad_x.store_reshaped(dx);
  grad_gamma = dgamma;
  grad_beta = dbeta;
}

}  // namespace npuport::ops
