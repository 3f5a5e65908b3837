// torch_npu's fused operators, wherever the knowledge base says that the chip takes the call.
#include <dlfcn.h>

#include "chips/condition.h"
#include "chips/limits.h"
#include "engine/dispatch.h"
#include "engine/kernels.h"

namespace npuport::engine {
namespace {

// From the operators' tiling code in CANN's ops-transformer.
constexpr int64_t widest_rotary = 896, most_heads = 256, widest_head = 512, largest_group = 64;
constexpr int64_t block = 16, largest_batch = 256, longest_sequence = 65536;
constexpr int64_t most_groups = 1024, most_choices = 512, widest_matrix = 65535;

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
  FusedOperator(const char* aclnn_name, const std::optional<chips::Chip>& chip)
      : name_(aclnn_name), chip_(chip) {
    if (chip) limits_.emplace(aclnn_name, *chip);
  }

  /// Whether the chip is known to take `x` as the first argument, and to work along its last axis.
  [[nodiscard]] bool takes(const Tensor& x) const {
    const auto dtype = c10::getDtypeNames(x.scalar_type()).first;
    const chips::Input input{0, chips::Dtype::find(dtype), x.sizes()};
    const auto arguments = [&](std::string_view name) -> chips::ArgumentValue {
      if (name == "x")
        return chips::TensorValue{.dtype = dtype, .sizes = x.sizes(), .strides = x.strides()};
      if (name == "dim") return int64_t{-1};
      return {};
    };
    return chip_ && limits_ && limits_->known() && input.dtype != nullptr &&
           !limits_->check({&input, 1}) && !chips::broken_condition(name_, *chip_, arguments);
  }

 private:
  std::string_view name_;
  std::optional<chips::Chip> chip_;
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
    return swiglu_.takes(gate) ? stacked_swiglu(at::cat({gate, up}, -1))
                               : Kernels::swiglu(gate, up);
  }

  [[nodiscard]] Tensor stacked_swiglu(const Tensor& x) const override {
    if (swiglu_.takes(x)) return first_of("npu::npu_swiglu", {{"input", x}});
    const Tensors halves = x.chunk(2, -1);
    return Kernels::swiglu(halves.at(0), halves.at(1));
  }

  [[nodiscard]] Tensor clipped_swiglu(const Tensor& x, double alpha, double limit) const override {
    if (!clipped_swiglu_.takes(x)) return Kernels::clipped_swiglu(x, alpha, limit);
    return first_of("npu::npu_clipped_swiglu", {{"x", x}, {"alpha", alpha}, {"limit", limit}});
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
    const Tensor &query = inputs.query, &key = inputs.key, &value = inputs.value;
    const Tensor& hidden = inputs.hidden;
    const int64_t heads = query.size(1), width = query.size(3);
    const double scale = inputs.factor();
    if (heads > most_heads || width > widest_head || value.size(3) > width ||
        inputs.query_rest.defined()) {
      return Kernels::attention(inputs);
    }
    // The inference operators want heads in whole blocks, and few of them to a key head.
    // The 310P, which lacks the training operator, limits the batch and the length too.
    const bool trains = flash_.takes(query);
    const bool suits_inference =
        !inputs.sinks.defined() && value.size(3) == width && width % block == 0 &&
        heads / key.size(1) <= largest_group &&
        (trains || (query.size(0) <= largest_batch && key.size(2) <= longest_sequence));
    const int64_t tokens = query.size(2);
    if (tokens == 1) {
      // A decoding step is captured in a graph, which npu_fusion_attention cannot be.
      if (suits_inference && joint_.takes(query)) {
        return first_of("npu::npu_fused_infer_attention_score",
                        {{"query", query},
                         {"key", key},
                         {"value", value},
                         {"atten_mask", hidden},
                         {"num_heads", heads},
                         {"num_key_value_heads", key.size(1)},
                         {"scale", scale},
                         {"input_layout", "BNSD"}});
      }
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
    // On the 950, torch_npu calls a later version of the operator, and does not hand it the sinks.
    if (trains && !(inputs.sinks.defined() && later_flash_.takes(query))) {
      return first_of("npu::npu_fusion_attention", {{"query", query},
                                                    {"key", key},
                                                    {"value", value},
                                                    {"atten_mask", hidden},
                                                    {"head_num", heads},
                                                    {"scale", scale},
                                                    {"sink", if_defined(inputs.sinks)},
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

  [[nodiscard]] QuantisedRows quantise(const Tensor& x, const Tensor& scale,
                                       const Tensor& offset) const override {
    const Tensor wide = x.to(at::kFloat);
    if (!quantise_.takes(wide)) return Kernels::quantise(wide, scale, offset);
    return {
        first_of(
            "npu::npu_quantize",
            {{"input", wide}, {"scales", scale}, {"zero_points", offset}, {"dtype", at::kQInt8}}),
        {}};
  }

  [[nodiscard]] QuantisedRows quantise_rows(const Tensor& x) const override {
    if (!dynamic_quant_.takes(x)) return Kernels::quantise_rows(x);
    const auto results = call_operator("npu::npu_dynamic_quant", {{"input", x}});
    return {results[0].toTensor(), results[1].toTensor()};
  }

  [[nodiscard]] Tensor int8_linear(const QuantisedRows& x, const Tensor& weight, const Tensor& bias,
                                   const Tensor& scale, at::ScalarType dtype) const override {
    if (dtype == at::kFloat || !fits(weight) || !int8_matmul_.takes(x.values)) {
      return Kernels::int8_linear(x, weight, bias, scale, dtype);
    }
    return first_of("npu::npu_quant_matmul", {{"x1", x.values},
                                              {"x2", weight.t()},
                                              {"scale", scale},
                                              {"pertoken_scale", if_defined(x.scales)},
                                              {"bias", if_defined(bias)},
                                              {"output_dtype", dtype}});
  }

  /// The operator has no float32 result. The chips that train can give the integer sums instead.
  [[nodiscard]] Tensor int8_product(const Tensor& x, const Tensor& weight) const override {
    const Tensor unused_scale = at::ones({1}, x.options().dtype(at::kFloat));
    if (!fits(weight) || !int8_matmul_.takes(x) || !flash_.takes(unused_scale))
      return Kernels::int8_product(x, weight);
    return first_of(
        "npu::npu_quant_matmul",
        {{"x1", x}, {"x2", weight.t()}, {"scale", unused_scale}, {"output_dtype", at::kInt}});
  }

  [[nodiscard]] SortedRows sort_by_expert(const Tensor& x, const Tensor& chosen) const override {
    if (chosen.size(1) > most_choices || !permute_.takes(x))
      return Kernels::sort_by_expert(x, chosen);
    const auto results = call_operator("npu::npu_moe_token_permute",
                                       {{"tokens", x}, {"indices", chosen.to(at::kInt)}});
    return {results[0].toTensor(), results[1].toTensor()};
  }

  [[nodiscard]] Tensor grouped_linear(const Tensor& rows, const Groups& groups,
                                      const Tensor& weight, const Tensor& scale) const override {
    const at::ScalarType dtype = rows.scalar_type();
    // The 310P, which cannot sort the rows either, has the operator for weights in FRACTAL_NZ
    // alone.
    if (weight.size(0) > most_groups || !fits(weight) || !permute_.takes(rows) ||
        !grouped_.takes(rows) || (scale.defined() && dtype == at::kFloat)) {
      return Kernels::grouped_linear(rows, groups, weight, scale);
    }
    const QuantisedRows x = scale.defined() ? quantise_rows(rows) : QuantisedRows{rows, {}};
    const auto listed = [](const Tensor& tensor) {
      return tensor.defined() ? c10::IValue(Tensors{tensor}) : c10::IValue();
    };
    const Tensor factors = scale.defined() && dtype == at::kBFloat16 ? scale.to(dtype) : scale;
    return call_operator("npu::npu_grouped_matmul", {{"x", listed(x.values)},
                                                     {"weight", listed(weight.mT())},
                                                     {"scale", listed(factors)},
                                                     {"per_token_scale", listed(x.scales)},
                                                     {"group_list", groups.ends},
                                                     {"split_item", 2},
                                                     {"group_type", 0},
                                                     {"output_dtype", dtype}})[0]
        .toTensorList()
        .get(0);
  }

  [[nodiscard]] Tensor mix_experts(const SortedRows& sorted, const Tensor& shares) const override {
    if (shares.size(1) > most_choices || !unpermute_.takes(sorted.rows))
      return Kernels::mix_experts(sorted, shares);
    return first_of("npu::npu_moe_token_unpermute", {{"permuted_tokens", sorted.rows},
                                                     {"sorted_indices", sorted.places.to(at::kInt)},
                                                     {"probs", shares.type_as(sorted.rows)}});
  }

  static bool fits(const Tensor& weight) {
    return std::max(weight.size(-1), weight.size(-2)) <= widest_matrix;
  }

  static c10::IValue if_defined(const Tensor& tensor) {
    return tensor.defined() ? c10::IValue(tensor) : c10::IValue();
  }

  static Tensor first_of(const char* name, NamedArguments arguments) {
    return call_operator(name, arguments)[0].toTensor();
  }

  const std::optional<chips::Chip> chip_ = running_chip();
  const FusedOperator rms_norm_{"aclnnRmsNorm", chip_};
  const FusedOperator add_rms_norm_{"aclnnAddRmsNorm", chip_};
  const FusedOperator rotary_{"aclnnRotaryPositionEmbeddingV2", chip_};
  const FusedOperator swiglu_{"aclnnSwiGlu", chip_};
  const FusedOperator clipped_swiglu_{"aclnnClippedSwiglu", chip_};
  const FusedOperator quantise_{"aclnnQuantize", chip_};
  const FusedOperator dynamic_quant_{"aclnnDynamicQuantV2", chip_};
  const FusedOperator int8_matmul_{"aclnnQuantMatmulV5", chip_};
  const FusedOperator permute_{"aclnnMoeTokenPermute", chip_};
  const FusedOperator unpermute_{"aclnnMoeTokenUnpermute", chip_};
  const FusedOperator grouped_{"aclnnGroupedMatmulV4", chip_};
  const FusedOperator gelu_{"aclnnGeluV2", chip_};
  const FusedOperator fast_gelu_{"aclnnFastGelu", chip_};
  const FusedOperator incremental_{"aclnnIncreFlashAttentionV4", chip_};
  const FusedOperator flash_{"aclnnFlashAttentionScore", chip_};
  const FusedOperator later_flash_{"aclnnFlashAttentionScoreV4", chip_};
  /// The 950's, which has no incremental operator.
  const FusedOperator joint_{"aclnnFusedInferAttentionScoreV5", chip_};
  const FusedOperator prompt_{"aclnnPromptFlashAttentionV3", chip_};
};

}  // namespace

const Kernels& npu_kernels() {
  static const NpuKernels kernels;
  return kernels;
}

}  // namespace npuport::engine
