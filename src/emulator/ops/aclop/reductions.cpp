// Operators that work along axes: reductions, sorting, softmax and the losses.
#include <limits>

#include "emulator/ops/aclop/node.h"

namespace npuport::ops::aclop {
namespace {

/// The axes in the second input. Whether they are kept shows in the output's shape.
std::vector<int64_t> reduced_axes(Node& op) {
  op.implied({"keep_dims"});
  return op[0].dim() == 0 ? std::vector<int64_t>() : op.ints(1);
}

/// torch_npu passes an infinite order as the largest or the least int.
double norm_order(Node& op) {
  op.implied({"epsilon"});
  const double p = op.real("p");
  const bool is_infinite = std::abs(p) >= std::numeric_limits<int32_t>::max();
  return is_infinite ? p * std::numeric_limits<double>::infinity() : p;
}

/// The second input is the mean, which we take again.
at::Tensor variance_of(Node& op) {
  op.implied({"unbiased"});
  const at::Scalar correction = op.integer(op.has("correction") ? "correction" : "unbiased");
  return at::var(upcast(op[0]), op.list("dim"), correction, op.flag("keepdim"));
}

int64_t loss_reduction(Node& op) {
  const Text name = op.text("reduction");
  if (name == "none") return at::Reduction::None;
  return name == "mean" ? at::Reduction::Mean : at::Reduction::Sum;
}

int64_t ignored_class(Node& op) {
  return op.has("ignore_index") ? op.integer("ignore_index") : -100;
}

void give_extremes(Node& op, const std::tuple<at::Tensor, at::Tensor>& values_and_places) {
  op.implied({"keep_dims"});
  op.give(std::get<1>(values_and_places), std::get<0>(values_and_places));
}

}  // namespace

ACLOP(ReduceSum) { op.give(upcast(op[0]).sum(reduced_axes(op))); }
ACLOP(ReduceMean) { op.give(upcast(op[0]).mean(reduced_axes(op))); }
ACLOP(ReduceMeanD) { op.give(upcast(op[0]).mean(op.list("axes"), op.flag("keep_dims"))); }
ACLOP(ReduceMax) { op.give(op[0].amax(reduced_axes(op))); }
ACLOP(ReduceMin) { op.give(op[0].amin(reduced_axes(op))); }
ACLOP(ReduceAll) { op.give(at::all(op[0], at::OptionalIntArrayRef(reduced_axes(op)))); }
ACLOP(ReduceAny) { op.give(at::any(op[0], at::OptionalIntArrayRef(reduced_axes(op)))); }
ACLOP(ReduceProd) {
  at::Tensor product = upcast(op[0]);
  for (const int64_t axis : reduced_axes(op)) product = product.prod(axis, /*keepdim=*/true);
  op.give(product);
}
ACLOP(TensorEqual) { op.give(at::scalar_tensor(op[0].equal(op[1]), at::kBool)); }
ACLOP(BiasAddGrad) {
  if (op.text("data_format") != "NCHW") op.not_emulated("with the channels last");
  op.give(upcast(op[0]).transpose(0, 1).flatten(1).sum(1));
}

ACLOP(ReduceStdWithMean) {
  const at::Tensor variance = variance_of(op);
  op.give(op.flag("invert") ? (variance + op.real("epsilon")).rsqrt() : variance.sqrt());
}
ACLOP(ReduceStdV2Update) {
  const at::Tensor variance = variance_of(op);
  op.give(op.flag("if_std") ? variance.sqrt() : variance);
}

/// A norm is taken in two steps: the sum of the powers, and then its root.
ACLOP(LpNormReduceV2) {
  const double p = norm_order(op);
  const at::Tensor norm = at::linalg_vector_norm(op[0], p, op.list("axes"), op.flag("keepdim"));
  op.give(std::isinf(p) || p == 0 ? norm : norm.pow(p));
}
ACLOP(LpNormUpdateV2) {
  const double p = norm_order(op);
  op.give(std::isinf(p) || p == 0 ? op[0] : op[0].pow(1 / p));
}

ACLOP(Cumsum) { op.give(upcast(op[0]).cumsum(op.ints(1).at(0))); }
ACLOP(ArgMaxV2) { op.give(op[0].argmax(op.ints(1).at(0), op.flag("keep_dims"))); }
ACLOP(ArgMin) { op.give(op[0].argmin(op.ints(1).at(0), op.flag("keep_dims"))); }
ACLOP(ArgMaxWithValue) { give_extremes(op, op[0].max(op.integer("dimension"))); }
ACLOP(ArgMinWithValue) { give_extremes(op, op[0].min(op.integer("dimension"))); }
ACLOP(Sort) { op.give(op[0].sort(/*stable=*/true, op.integer("axis"), op.flag("descending"))); }
ACLOP(TopKV2) {
  op.give(op[0].topk(op.ints(1).at(0), op.integer("dim"), op.flag("largest"), op.flag("sorted")));
}

ACLOP(SoftmaxV2) { op.give(upcast(op[0]).softmax(op.list("axes").at(0))); }
ACLOP(LogSoftmaxV2) { op.give(upcast(op[0]).log_softmax(op.list("axes").at(0))); }
ACLOP(SoftmaxGrad) {
  const at::Tensor weighted = upcast(op[0]) * upcast(op[1]);
  op.give(weighted - op[0] * weighted.sum(op.list("axes"), /*keepdim=*/true));
}
ACLOP(LogSoftmaxGrad) {
  const at::Tensor grad = upcast(op[0]);
  op.give(grad - upcast(op[1]).exp() * grad.sum(op.list("axis"), /*keepdim=*/true));
}

ACLOP(NLLLoss) {
  op.give(at::nll_loss_forward(upcast(op[0]), op[1].flatten().to(at::kLong), upcast(op[2]),
                               loss_reduction(op), ignored_class(op)));
}
ACLOP(NLLLossGrad) {
  const int64_t reduction = loss_reduction(op);
  const at::Tensor grad = reduction == at::Reduction::None ? op[1].flatten() : op[1];
  op.give(at::nll_loss_backward(upcast(grad), at::atleast_2d(upcast(op[0])),
                                op[2].flatten().to(at::kLong), upcast(op[3]), reduction,
                                ignored_class(op), upcast(op[4])));
}
ACLOP(SigmoidCrossEntropyWithLogitsV2) {
  op.give(at::binary_cross_entropy_with_logits(upcast(op[0]), upcast(op[1]), upcast(op[2]),
                                               upcast(op[3]), loss_reduction(op)));
}
/// Takes the logits, the target, the gradient, the weight and that of the positives.
ACLOP(SigmoidCrossEntropyWithLogitsGradV2) {
  const at::Tensor target = upcast(op[1]), positive = target * op[4];
  const at::Tensor grad =
      ((positive + 1 - target) * upcast(op[0]).sigmoid() - positive) * op[2] * op[3];
  op.give(loss_reduction(op) == at::Reduction::Mean ? grad / grad.numel() : grad);
}
ACLOP(BinaryCrossEntropy) {
  op.give(
      at::binary_cross_entropy(upcast(op[0]), upcast(op[1]), upcast(op[2]), loss_reduction(op)));
}
ACLOP(BinaryCrossEntropyGrad) {
  op.give(at::binary_cross_entropy_backward(upcast(op[2]), upcast(op[0]), upcast(op[1]),
                                            upcast(op[3]), loss_reduction(op)));
}
ACLOP(MseLoss) { op.give(at::mse_loss(upcast(op[0]), upcast(op[1]), loss_reduction(op))); }
ACLOP(MseLossGrad) {
  op.give(at::mse_loss_backward(upcast(op[2]), upcast(op[0]), upcast(op[1]), loss_reduction(op)));
}

}  // namespace npuport::ops::aclop
