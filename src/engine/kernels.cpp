#include "engine/kernels.h"

namespace npuport::engine {

const Kernels& Kernels::plain() {
  static const Kernels kernels;
  return kernels;
}

const Kernels& Kernels::best_for(const Tensor& tensor) {
  if (tensor.is_privateuseone()) return npu_kernels();
  return tensor.is_cpu() ? cpu_kernels() : plain();
}

Tensor Kernels::linear(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
  return at::linear(x, weight, bias);
}

Tensor Kernels::rms_norm(const Tensor& x, const Tensor& weight, double epsilon) const {
  const Tensor wide = x.to(at::promote_types(x.scalar_type(), at::kFloat));
  return weight * (wide * (wide.square().mean(-1, /*keepdim=*/true) + epsilon).rsqrt()).type_as(x);
}

std::pair<Tensor, Tensor> Kernels::add_rms_norm(const Tensor& x, const Tensor& residual,
                                                const Tensor& weight, double epsilon) const {
  Tensor sum = x + residual;
  return {rms_norm(sum, weight, epsilon), sum};
}

Tensor Kernels::rotary(const Tensor& x, const Tensor& cos, const Tensor& sin) const {
  const Tensors halves = x.chunk(2, -1);
  return x * cos + at::cat({-halves[1], halves[0]}, -1) * sin;
}

Tensor Kernels::swiglu(const Tensor& gate, const Tensor& up) const { return at::silu(gate) * up; }

// Written out, because torch_npu's gelu ignores `approximate` on most chips.
Tensor Kernels::tanh_gelu(const Tensor& x) const {
  return x * 0.5 * ((x * 0.7978845608028654 * (x * x * 0.044715 + 1)).tanh() + 1);
}

Tensor Kernels::fast_gelu(const Tensor& x) const { return x * (x * 1.702).sigmoid(); }

Tensor Kernels::attention(const AttentionInputs& inputs) const {
  const auto& [query, key, value, hidden, headroom] = inputs;
  const int64_t batch = query.size(0), width = query.size(3);
  // The queries that share a key head become its rows, so that the keys are not copied.
  const Tensor rows =
      (query / (std::sqrt(width) * headroom)).reshape({batch, key.size(1), -1, width});
  const Tensor scores = at::matmul(rows, key.mT()).view({batch, query.size(1), query.size(2), -1});
  const Tensor wide = scores.to(at::promote_types(scores.scalar_type(), at::kFloat)) * headroom;
  const Tensor weights =
      wide.masked_fill(hidden, std::numeric_limits<float>::lowest()).softmax(-1).type_as(value);
  return at::matmul(weights.view({batch, key.size(1), -1, key.size(2)}), value).view(query.sizes());
}

}  // namespace npuport::engine
