// torch_npu's fused operators, wherever the knowledge base says that the chip takes the call.
#include <dlfcn.h>

#include "chips/limits.h"
#include "engine/dispatch.h"
#include "engine/kernels.h"

namespace npuport::engine {
namespace {

// From the operators' tiling code in CANN's ops-transformer.
constexpr int64_t widest_rotary = 896, most_heads = 256, widest_head = 512, largest_group = 64;
constexpr int64_t block = 16, largest_batch = 256, longest_sequence = 65536;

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
    if (x.size(3) > widest_rotary || !rotary_.takes(x)) return Kernels::rotary(x, cos, sin);
    // The operator broadcasts its tables in a few ways only, and some of those for few sizes. It
    // always takes one long sequence whose heads share a table, and tables of the input's shape.
    const bool is_per_token = cos.sizes().equals({x.size(0), x.size(1), 1, x.size(3)});
    const auto shaped = [&](const Tensor& tensor) {
      return is_per_token ? tensor.flatten(0, 1).unsqueeze(0) : tensor.expand_as(x);
    };
    return first_of("npu::npu_rotary_mul",
                    {{"input", shaped(x)}, {"r1", shaped(cos)}, {"r2", shaped(sin)}})
        .reshape(x.sizes());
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
    if (heads > most_heads || width > widest_head) return Kernels::attention(inputs);
    // The inference operators want heads in whole blocks, and few of them to a key head.
    // The 310P, which lacks the training operator, limits the batch and the length too.
    const bool trains = flash_.takes(query);
    const bool suits_inference =
        width % block == 0 && heads / key.size(1) <= largest_group &&
        (trains || (query.size(0) <= largest_batch && key.size(2) <= longest_sequence));
    const int64_t tokens = query.size(2);
    if (tokens == 1) {
      // A decoding step is captured in a graph, which npu_fusion_attention cannot be.
      if (!suits_inference || !incremental_.takes(query)) return Kernels::attention(inputs);
      return first_of("npu::npu_incre_flash_attention", {{"query", query},
                                                         {"key", key},
                                                         {"value", value},
                                                         {"atten_mask", hidden},
                                                         {"num_heads", heads},
                                                         {"num_key_value_heads", key.size(1)},
                                                         {"scale_value", scale},
                                                         {"input_layout", "BNSD"}});
    }
    if (trains) {
      return first_of("npu::npu_fusion_attention", {{"query", query},
                                                    {"key", key},
                                                    {"value", value},
                                                    {"atten_mask", hidden},
                                                    {"head_num", heads},
                                                    {"scale", scale},
                                                    {"input_layout", "BNSD"}});
    }
    // This is the 310P's operator, and there it takes a mask only for a square of whole blocks.
    if (tokens == key.size(2) && tokens % block == 0 && suits_inference && prompt_.takes(query)) {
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
