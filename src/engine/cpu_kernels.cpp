// On the CPU, decoding reads each weight once per token, and memory sets the pace.
#include "engine/kernels.h"

namespace npuport::engine {
namespace {

class CpuKernels : public Kernels {
  [[nodiscard]] Tensor tanh_gelu(const Tensor& x) const override { return at::gelu(x, "tanh"); }

  [[nodiscard]] Tensor attention(const AttentionInputs& inputs) const override {
    return at::scaled_dot_product_attention(inputs.query, inputs.key, inputs.value, ~inputs.hidden,
                                            /*dropout_p=*/0, /*is_causal=*/false,
                                            /*scale=*/std::nullopt, /*enable_gqa=*/true);
  }
};

}  // namespace

const Kernels& cpu_kernels() {
  static const CpuKernels kernels;
  return kernels;
}

}  // namespace npuport::engine
