// Fused optimiser steps and the loss scaler's two operators.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// The CPU's fused kernels want dense tensors of one dtype. This is a view where they have that.
at::Tensor dense(In tensor) { return tensor.defined() ? wide(tensor).contiguous() : tensor; }

void write_back(In worked_on, const Output& original) {
  if (!worked_on.is_same(original)) original.store(worked_on);
}

}  // namespace

/// `step` counts the steps before this one.
OPERATOR(aclnnApplyAdamWV2, InOut weight, InOut mean, InOut variance, MaybeInOut max_variance,
         In grad, In step, float rate, float beta1, float beta2, float weight_decay, float eps,
         bool amsgrad, bool maximize) {
  require(!amsgrad || max_variance.defined(), "amsgrad needs the largest variance so far");
  const std::array state{dense(weight), dense(mean), dense(variance), dense(max_variance)};
  for (const at::Tensor& part : {state[1], state[2], amsgrad ? state[3] : grad, grad}) {
    require(part.sizes() == weight.sizes(), "the weight has the shape ", weight.sizes(),
            ", and its state or gradient ", part.sizes());
  }
  at::_fused_adamw_(state[0], dense(grad), state[1], state[2],
                    amsgrad ? InList(state[3]) : InList(), step.to(at::kFloat) + 1, rate, beta1,
                    beta2, weight_decay, eps, amsgrad, maximize);
  write_back(state[0], weight);
  write_back(state[1], mean);
  write_back(state[2], variance);
  write_back(state[3], max_variance);
}

OPERATOR(aclnnFusedSgd, InOutList weights, InOutList grads, OutList velocities, MaybeIn grad_scale,
         float weight_decay, float momentum, float rate, float dampening, bool nesterov,
         bool maximize, bool first_step) {
  require(momentum == 0 || velocities.size() == weights.size(),
          "momentum needs a buffer for each weight");
  for (const size_t i : each(weights, grads)) {
    if (grad_scale) grads[i].div_(grad_scale->reshape({}));
    at::Tensor step = (maximize ? -wide(grads[i]) : wide(grads[i])).add(weights[i], weight_decay);
    if (momentum != 0) {
      velocities[i] =
          first_step ? step : (wide(velocities[i]) * momentum).add_(step, 1 - dampening);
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

}  // namespace npuport::ops
