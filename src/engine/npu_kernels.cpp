// torch_npu's fused operators, wherever the knowledge base says that the chip takes the call.
#include <dlfcn.h>

#include "chips/limits.h"
#include "engine/dispatch.h"
#include "engine/kernels.h"

namespace npuport::engine {
namespace {

/// Asks the runtime that torch_npu has loaded. Nothing for a chip that we know nothing of.
std::optional<chips::Chip> running_chip() {
  void* runtime = dlopen("libascendcl.so", RTLD_LAZY | RTLD_NOLOAD);
  void* function = runtime != nullptr ? dlsym(runtime, "aclrtGetSocName") : nullptr;
  const char* soc = function != nullptr ? reinterpret_cast<const char* (*)()>(function)() : nullptr;
  try {
    return chips::find_chip(soc != nullptr ? soc : "");
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

class FusedOperator {
 public:
  FusedOperator(const char* aclnn_name, const std::optional<chips::Chip>& chip) {
    if (chip) limits_.emplace(aclnn_name, *chip);
  }

  /// Whether the chip is known to take `x` as the first argument.
  [[nodiscard]] bool takes(const Tensor& x) const {
    const chips::Input input{0, chips::Dtype::find(c10::getDtypeNames(x.scalar_type()).first),
                             x.sizes()};
    return limits_ && limits_->known() && input.dtype != nullptr && !limits_->check({&input, 1});
  }

 private:
  std::optional<chips::OperatorLimits> limits_;
};

class NpuKernels : public Kernels {
  [[nodiscard]] Tensor rms_norm(const Tensor& x, const Tensor& weight,
                                double epsilon) const override {
    if (!rms_norm_.takes(x)) return Kernels::rms_norm(x, weight, epsilon);
    return first_of("npu::npu_rms_norm", {{"input", x}, {"gamma", weight}, {"epsilon", epsilon}});
  }

  [[nodiscard]] std::pair<Tensor, Tensor> add_rms_norm(const Tensor& x, const Tensor& residual,
                                                       const Tensor& weight,
                                                       double epsilon) const override {
    if (!add_rms_norm_.takes(x)) return Kernels::add_rms_norm(x, residual, weight, epsilon);
    const auto results =
        call_operator("npu::npu_add_rms_norm",
                      {{"x1", x}, {"x2", residual}, {"gamma", weight}, {"epsilon", epsilon}});
    return {results[0].toTensor(), results[2].toTensor()};
  }

  [[nodiscard]] Tensor rotary(const Tensor& x, const Tensor& cos,
                              const Tensor& sin) const override {
    if (!rotary_.takes(x)) return Kernels::rotary(x, cos, sin);
    return first_of("npu::npu_rotary_mul", {{"input", x}, {"r1", cos}, {"r2", sin}});
  }

  [[nodiscard]] Tensor swiglu(const Tensor& gate, const Tensor& up) const override {
    if (!swiglu_.takes(gate)) return Kernels::swiglu(gate, up);
    return first_of("npu::npu_swiglu", {{"input", at::cat({gate, up}, -1)}});
  }

  [[nodiscard]] Tensor tanh_gelu(const Tensor& x) const override {
    if (!gelu_.takes(x)) return Kernels::tanh_gelu(x);
    return first_of("npu::npu_gelu", {{"input", x}, {"approximate", "tanh"}});
  }

  [[nodiscard]] Tensor fast_gelu(const Tensor& x) const override {
    if (!fast_gelu_.takes(x)) return Kernels::fast_gelu(x);
    return first_of("npu::npu_fast_gelu", {{"input", x}});
  }

  [[nodiscard]] Tensor attention(const AttentionInputs& inputs) const override {
    const auto& [query, key, value, hidden, headroom] = inputs;
    const int64_t heads = query.size(1), width = query.size(3);
    const double scale = 1 / std::sqrt(width);
    if (heads > 256 || width > 512) return Kernels::attention(inputs);
    // The inference operators want heads in whole blocks of 16.
    const bool is_aligned = width % 16 == 0;
    if (query.size(2) == 1 && is_aligned && incremental_.takes(query)) {
      return first_of("npu::npu_incre_flash_attention", {{"query", query},
                                                         {"key", key},
                                                         {"value", value},
                                                         {"atten_mask", hidden},
                                                         {"num_heads", heads},
                                                         {"num_key_value_heads", key.size(1)},
                                                         {"scale_value", scale},
                                                         {"input_layout", "BNSD"}});
    }
    if (flash_.takes(query)) {
      return first_of("npu::npu_fusion_attention", {{"query", query},
                                                    {"key", key},
                                                    {"value", value},
                                                    {"atten_mask", hidden},
                                                    {"head_num", heads},
                                                    {"scale", scale},
                                                    {"input_layout", "BNSD"}});
    }
    if (query.size(2) == key.size(2) && is_aligned && prompt_.takes(query)) {
      return first_of("npu::npu_prompt_flash_attention", {{"query", query},
                                                          {"key", key},
                                                          {"value", value},
                                                          {"atten_mask", hidden},
                                                          {"num_heads", heads},
                                                          {"num_key_value_heads", key.size(1)},
                                                          {"scale_value", scale},
                                                          {"next_tokens", INT32_MAX},
                                                          {"input_layout", "BNSD"}});
    }
    return Kernels::attention(inputs);
  }

  static Tensor first_of(const char* name, NamedArguments arguments) {
    return call_operator(name, arguments)[0].toTensor();
  }

  const std::optional<chips::Chip> chip_ = running_chip();
  const FusedOperator rms_norm_{"aclnnRmsNorm", chip_};
  const FusedOperator add_rms_norm_{"aclnnAddRmsNorm", chip_};
  const FusedOperator rotary_{"aclnnRotaryPositionEmbeddingV2", chip_};
  const FusedOperator swiglu_{"aclnnSwiGlu", chip_};
  const FusedOperator gelu_{"aclnnGeluV2", chip_};
  const FusedOperator fast_gelu_{"aclnnFastGelu", chip_};
  const FusedOperator incremental_{"aclnnIncreFlashAttentionV4", chip_};
  const FusedOperator flash_{"aclnnFlashAttentionScore", chip_};
  const FusedOperator prompt_{"aclnnPromptFlashAttentionV3", chip_};
};

}  // namespace

const Kernels& npu_kernels() {
  static const NpuKernels kernels;
  return kernels;
}

}  // namespace npuport::engine
