// Gated activations: SwiGLU and the GELUs.
#include "emulator/ops/fused/gating.h"

#include "emulator/ops/aclop/node.h"

namespace npuport::ops {
namespace {

constexpr double kFastGeluSlope = 1.702;

at::Tensor fast_gelu_gradient(In grad, In x) {
  return at::silu_backward(upcast(grad), upcast(x) * kFastGeluSlope);
}

/// The half that is activated, and the other.
std::pair<at::Tensor, at::Tensor> gate_and_value(In x, bool activate_left, int64_t dim) {
  const auto [left, right] = halves(x, dim);
  return activate_left ? std::pair(left, right) : std::pair(right, left);
}

Text gelu_form(int64_t approximate) {
  require(approximate == 0 || approximate == 1, "approximate must be 0 or 1");
  return approximate == 1 ? "tanh" : "none";
}

}  // namespace

std::pair<at::Tensor, at::Tensor> halves(In x, int64_t dim) {
  const int64_t size = x.size(dim);
  require(size % 2 == 0, "the axis to halve has the odd size ", size);
  const at::Tensor values = upcast(x);
  return {values.slice(dim, 0, size / 2), values.slice(dim, size / 2)};
}

at::Tensor swiglu(In x, bool activate_left, int64_t dim) {
  const auto [gate, value] = gate_and_value(x, activate_left, dim);
  return at::silu(gate).mul_(value);
}

at::Tensor fast_gelu(In x) { return (upcast(x) * kFastGeluSlope).sigmoid_().mul_(x); }

OPERATOR(aclnnSwiGlu, In x, int64_t dim, Out out) { out = swiglu(x, /*activate_left=*/true, dim); }

OPERATOR(aclnnSwiGluGrad, In grad, In x, int64_t dim, Out out) {
  const auto [gate, value] = halves(x, dim);
  out = at::cat({at::silu_backward(grad * value, gate), grad * at::silu(gate)}, dim);
}

/// Rows past the groups' total are left as they are.
OPERATOR(aclnnClippedSwiglu, Moved x, MaybeIn group_sizes, int64_t dim, double slope, double limit,
         double bias, bool interleaved, Out out) {
  dim = at::maybe_wrap_dim(dim, x.dim());
  const int64_t rows = c10::multiply_integers(x.sizes().slice(0, dim));
  const int64_t used = group_sizes ? group_sizes->sum().item<int64_t>() : rows;
  const at::Tensor matrix = x.reshape({rows, -1}).slice(0, 0, used);
  check_written(matrix);
  const auto [gate, value] =
      halves(interleaved ? matrix.unflatten(1, {-1, 2}).mT().flatten(1) : matrix);
  const at::Tensor clipped = gate.clamp_max(limit);
  Output{out.view({rows, -1}).slice(0, 0, used)}.store(clipped * (clipped * slope).sigmoid_() *
                                                       (value.clamp(-limit, limit) + bias));
}

OPERATOR(aclnnGeluMul, In x, Text approximate, Out out) {
  const auto [gate, value] = halves(x);
  out = at::gelu(gate, approximate).mul_(value);
}

OPERATOR(aclnnGeGluV3, In x, int64_t dim, int64_t approximate, bool activate_left, Out out,
         Out activated) {
  const auto [gate, value] = gate_and_value(x, activate_left, dim);
  const at::Tensor gelu = at::gelu(gate, gelu_form(approximate));
  out = gelu * value;
  activated = gelu;
}

OPERATOR(aclnnGeGluV3Backward, In grad, In x, In activated, int64_t dim, int64_t approximate,
         bool activate_left, Out out) {
  const auto [gate, value] = gate_and_value(x, activate_left, dim);
  const at::Tensor by_gate = at::gelu_backward(grad * value, gate, gelu_form(approximate));
  const at::Tensor by_value = upcast(grad) * activated;
  out = activate_left ? at::cat({by_gate, by_value}, dim) : at::cat({by_value, by_gate}, dim);
}

OPERATOR(aclnnFastGelu, In x, Out out) { out = fast_gelu(x); }
OPERATOR(aclnnFastGeluBackward, In grad, In x, Out out) { out = fast_gelu_gradient(grad, x); }
ACLOP(FastGelu) { op.give(fast_gelu(op[0])); }
ACLOP(FastGeluGrad) { op.give(fast_gelu_gradient(op[0], op[1])); }

}  // namespace npuport::ops
