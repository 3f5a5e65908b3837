// Layer, group and batch normalisation.
#include <ATen/OpMathType.h>

#include "emulator/ops/aten/slices.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

std::array<bool, 3> three(Flags wanted) { return {wanted[0], wanted[1], wanted[2]}; }

/// The CPU gives no gradient for a parameter that is absent, and the chip gives it all the same.
at::Tensor or_ones(MaybeIn weight, Ints sizes, In like) {
  return weight ? upcast(*weight) : like.new_ones(sizes);
}

void layer_norm(In self, Ints shape, MaybeIn weight, MaybeIn bias, double eps, const Output& out,
                const Output& mean, const Output& rstd) {
  const auto result = at::native_layer_norm(upcast(self), shape, upcast(weight), upcast(bias), eps);
  out.store(std::get<0>(result));
  mean.store_reshaped(std::get<1>(result));
  rstd.store_reshaped(std::get<2>(result));
}

}  // namespace

OPERATOR(aclnnLayerNorm, In self, Ints shape, MaybeIn weight, MaybeIn bias, double eps, Out out,
         MaybeOut mean, MaybeOut rstd) {
  layer_norm(self, shape, weight, bias, eps, out, mean, rstd);
}
OPERATOR(aclnnFastLayerNorm, In self, Ints shape, MaybeIn weight, MaybeIn bias, double eps, Out out,
         MaybeOut mean, MaybeOut rstd) {
  layer_norm(self, shape, weight, bias, eps, out, mean, rstd);
}

OPERATOR(aclnnLayerNormBackward, In grad, In self, Ints shape, In mean, In rstd, MaybeIn weight,
         MaybeIn bias, Flags wanted, MaybeOut grad_self, MaybeOut grad_weight, MaybeOut grad_bias) {
  const at::Tensor input = upcast(self);
  store(at::native_layer_norm_backward(upcast(grad), input, shape, upcast(mean).contiguous(),
                                       upcast(rstd).contiguous(), or_ones(weight, shape, input),
                                       or_ones(bias, shape, input), three(wanted)),
        grad_self, grad_weight, grad_bias);
}

OPERATOR(aclnnGroupNorm, In self, MaybeIn weight, MaybeIn bias, int64_t batch, int64_t channels,
         int64_t area, int64_t groups, double eps, Out out, Out mean, Out rstd) {
  store(at::native_group_norm(upcast(self).contiguous(), upcast(weight), upcast(bias), batch,
                              channels, area, groups, eps),
        out, mean, rstd);
}

OPERATOR(aclnnGroupNormBackward, In grad, In self, In mean, In rstd, MaybeIn weight, int64_t batch,
         int64_t channels, int64_t area, int64_t groups, Flags wanted, MaybeOut grad_self,
         MaybeOut grad_weight, MaybeOut grad_bias) {
  require(groups > 0, "there must be at least one group");
  const at::Tensor input = upcast(self).contiguous();
  store(at::native_group_norm_backward(upcast(grad).contiguous(), input, upcast(mean).contiguous(),
                                       upcast(rstd).contiguous(),
                                       or_ones(weight, channels, input).contiguous(), batch,
                                       channels, area, groups, three(wanted)),
        grad_self, grad_weight, grad_bias);
}

OPERATOR(aclnnBatchNorm, In self, MaybeIn weight, MaybeIn bias, MaybeInOut running_mean,
         MaybeInOut running_var, bool training, double momentum, double eps, Out out,
         MaybeOut saved_mean, MaybeOut saved_invstd) {
  if (self.numel() == 0) {
    if (saved_mean.defined()) saved_mean.zero_();
    if (saved_invstd.defined()) saved_invstd.fill_(NAN);
    return;
  }
  const at::Tensor input = upcast(self);
  const at::Tensor mean = upcast(running_mean);
  const at::Tensor variance = upcast(running_var);
  at::Tensor batch_mean = input.new_empty({0}), invstd = input.new_empty({0}), result;
  if (input.is_contiguous() && out.can_take_result_of(input)) {
    at::native_batch_norm_out(out, batch_mean, invstd, input, upcast(weight), upcast(bias), mean,
                              variance, training, momentum, eps);
  } else {
    std::tie(result, batch_mean, invstd) = at::native_batch_norm(
        input, upcast(weight), upcast(bias), mean, variance, training, momentum, eps);
    out = result;
  }
  if (!training) return;
  store(std::tuple(mean, variance), running_mean, running_var);
  saved_mean = batch_mean;
  saved_invstd = invstd;
}

OPERATOR(aclnnBatchNormBackward, In grad, In self, MaybeIn weight, MaybeIn running_mean,
         MaybeIn running_var, Raw saved_mean, Raw saved_invstd, bool training, double eps,
         Flags wanted, MaybeOut grad_self, MaybeOut grad_weight, MaybeOut grad_bias) {
  require(training ? saved_mean != nullptr && saved_invstd != nullptr : running_mean && running_var,
          "the statistics are missing");
  // Only training saved anything.
  const auto saved = [&](Raw statistic) {
    return training && statistic ? upcast(statistic->view()) : at::Tensor();
  };
  const at::Tensor scale =
      weight ? upcast(*weight) : at::ones(self.size(1), at::toOpMathType(self.scalar_type()));
  // The channels are apart from each other, and the samples are not.
  for (const Slice& some : in_slices(self.transpose(0, 1), grad.transpose(0, 1))) {
    const auto of_image = [&](In all) { return some.of(all, /*axis=*/1); };
    const auto dense = [&](In all) {
      return some.is_whole() ? upcast(all) : upcast(of_image(all)).contiguous();
    };
    const auto of_channels = [&](MaybeIn all) {
      return upcast(some.of(all.value_or(at::Tensor())));
    };
    store(at::native_batch_norm_backward(dense(grad), dense(self), some.of(scale),
                                         of_channels(running_mean), of_channels(running_var),
                                         some.of(saved(saved_mean)), some.of(saved(saved_invstd)),
                                         training, eps, three(wanted)),
          of_image(grad_self), some.of(grad_weight), some.of(grad_bias));
  }
}

}  // namespace npuport::ops
