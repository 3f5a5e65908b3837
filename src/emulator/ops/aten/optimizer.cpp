// Fused optimiser steps and the loss scaler's two operators.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// The CPU's fused kernels want dense tensors of one dtype. This is a view where they have that.
at::Tensor dense(In tensor) { return tensor.defined() ? upcast(tensor).contiguous() : tensor; }

/// A weight and what Adam keeps of it, which `step` gets in the form that the fused kernels want.
template <class Step>
void with_adam_state(std::array<at::Tensor, 4> state, In grad, bool amsgrad, const Step& step) {
  const auto& [weight, mean, variance, max_variance] = state;
  require(!amsgrad || max_variance.defined(), "amsgrad needs the largest variance so far");
  for (const at::Tensor& part : {mean, variance, amsgrad ? max_variance : variance, grad}) {
    require(part.sizes() == weight.sizes(), "the weight has the shape ", weight.sizes(),
            ", and its state or gradient ", part.sizes());
  }
  const std::array worked_on{dense(weight), dense(mean), dense(variance), dense(max_variance)};
  step(worked_on[0], worked_on[1], worked_on[2], amsgrad ? InList(worked_on[3]) : InList());
  for (const size_t i : each(state)) {
    if (!worked_on[i].is_same(state[i])) state[i].copy_(worked_on[i]);
  }
}

}  // namespace

/// `step` counts the steps before this one.
OPERATOR(aclnnApplyAdamWV2, InOut weight, InOut mean, InOut variance, MaybeInOut max_variance,
         In grad, In step, float rate, float beta1, float beta2, float weight_decay, float eps,
         bool amsgrad, bool maximize) {
  with_adam_state({weight, mean, variance, max_variance}, grad, amsgrad,
                  [&](In w, In m, In v, InList largest) {
                    at::_fused_adamw_(w, dense(grad), m, v, largest, step.to(at::kFloat) + 1, rate,
                                      beta1, beta2, weight_decay, eps, amsgrad, maximize);
                  });
}

/// `steps` count this one too.
OPERATOR(aclnnFusedAdam, InOutList weights, InOutList grads, InOutList means, InOutList variances,
         InOutList max_variances, InList steps, MaybeIn grad_scale, MaybeIn found_inf, double rate,
         double beta1, double beta2, double weight_decay, double eps, bool amsgrad, bool maximize) {
  if (found_inf && found_inf->item<float>() != 0) return;
  for (const size_t i : each(weights, grads, means, variances, steps)) {
    if (grad_scale) grads[i].div_(grad_scale->reshape({}));
    const at::Tensor max_variance = i < max_variances.size() ? In(max_variances[i]) : at::Tensor();
    with_adam_state({weights[i], means[i], variances[i], max_variance}, grads[i], amsgrad,
                    [&](In w, In m, In v, InList largest) {
                      at::_fused_adam_(w, dense(grads[i]), m, v, largest, steps[i].to(at::kFloat),
                                       rate, beta1, beta2, weight_decay, eps, amsgrad, maximize);
                    });
  }
}

OPERATOR(aclnnFusedSgd, InOutList weights, InOutList grads, OutList velocities, MaybeIn grad_scale,
         float weight_decay, float momentum, float rate, float dampening, bool nesterov,
         bool maximize, bool first_step) {
  require(momentum == 0 || velocities.size() == weights.size(),
          "momentum needs a buffer for each weight");
  for (const size_t i : each(weights, grads)) {
    if (grad_scale) grads[i].div_(grad_scale->reshape({}));
    at::Tensor step =
        (maximize ? -upcast(grads[i]) : upcast(grads[i])).add(weights[i], weight_decay);
    if (momentum != 0) {
      velocities[i] =
          first_step ? step : (upcast(velocities[i]) * momentum).add_(step, 1 - dampening);
      step = nesterov ? step.add(velocities[i], momentum) : velocities[i];
    }
    weights[i].sub_(step, rate);
  }
}

OPERATOR(aclnnForeachNonFiniteCheckAndUnscale, InOutList grads, InOut found_inf, In inverse_scale) {
  for (const at::Tensor& grad : grads)
    at::_amp_foreach_non_finite_check_and_unscale_(grad, found_inf, inverse_scale);
}

OPERATOR(aclnnAmpUpdateScale, In scale, In streak, In found_inf, double growth, double backoff,
         int64_t interval, Out new_scale, Out new_streak) {
  new_scale = scale;
  new_streak = streak;
  at::_amp_update_scale_(new_scale, new_streak, found_inf, growth, backoff, interval);
}

/// The powers of the betas are those before this step.
OPERATOR(aclnnApplyAdamW, InOut weight, InOut mean, InOut variance, In power1, In power2, In rate,
         In weight_decay, In beta1, In beta2, In eps, In grad, MaybeInOut max_variance,
         bool amsgrad, bool maximize) {
  const at::Tensor slope = maximize ? -upcast(grad) : upcast(grad);
  const at::Tensor first = upcast(mean).lerp(slope, 1 - upcast(beta1));
  at::Tensor second = upcast(variance).lerp(slope.square(), 1 - upcast(beta2));
  mean = first;
  variance = second;
  if (amsgrad) max_variance = second = at::maximum(upcast(max_variance), second);
  const at::Tensor spread = (second / (1 - upcast(power2) * beta2)).sqrt() + eps;
  weight = upcast(weight) * (1 - upcast(rate) * weight_decay) -
           rate / (1 - upcast(power1) * beta1) * first / spread;
}

}  // namespace npuport::ops
