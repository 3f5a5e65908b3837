// A whole feed-forward block, for one expert or for several.
#include "emulator/ops/fused/gating.h"
#include "emulator/ops/fused/quantization.h"
#include "emulator/ops/fused/quantized_matmul.h"

namespace npuport::ops {
namespace {

at::Tensor activated(In x, Text name) {
  if (name == "relu") return at::relu(x);
  if (name == "gelu") return at::gelu(x);
  if (name == "silu") return at::silu(x);
  if (name == "fastgelu") return fast_gelu(x);
  if (name == "swiglu") return swiglu(x);
  require(name == "geglu" || name == "reglu", "there is no activation ", name);
  const auto [gate, value] = halves(x);
  return (name == "geglu" ? at::gelu(gate) : at::relu(gate)) * value;
}

}  // namespace

/// With experts, every weight, bias and scale has one more axis in front. `tokens` has each
/// expert's count of rows, or where they end.
OPERATOR(aclnnFFNV2, In x, In weight1, In weight2, Ints tokens, MaybeIn bias1, MaybeIn bias2,
         MaybeIn scale, MaybeIn offset, MaybeIn out_scale1, MaybeIn out_scale2,
         MaybeIn weight_scale1, MaybeIn weight_scale2, MaybeIn weight_offset1,
         MaybeIn weight_offset2, Text activation, int64_t precision, bool tokens_are_ends,
         Out out) {
  const bool has_experts = weight1.dim() == 3;
  const int64_t experts = has_experts ? weight1.size(0) : 1;
  require(!has_experts || std::ssize(tokens) == experts, "there are ", experts, " experts and ",
          tokens.size(), " counts of tokens");
  const at::Tensor rows = x.flatten(0, -2);
  std::vector<at::Tensor> results;
  for (int64_t expert = 0, first = 0; expert < experts; ++expert) {
    const auto own = [&](MaybeIn all) {
      return all && has_experts ? std::optional((*all)[expert]) : all;
    };
    const auto layer = [&](In input, In weights, MaybeIn bias, MaybeIn out_scale,
                           MaybeIn weight_scale, MaybeIn weight_offset) {
      at::Tensor weight = has_experts ? weights[expert] : weights;
      if (const auto factors = own(weight_scale))
        weight = dequantised(weight, *factors, own(weight_offset), x.scalar_type());
      const at::Tensor product = scaled_product(input, weight, own(bias), own(out_scale), {});
      return out_scale ? upcast(product.to(out.dtype())) : product;
    };
    int64_t end = rows.size(0);
    if (has_experts) end = tokens_are_ends ? tokens[expert] : first + tokens[expert];
    at::Tensor hidden = activated(layer(rows.narrow(0, first, end - first), weight1, bias1,
                                        out_scale1, weight_scale1, weight_offset1),
                                  activation);
    if (const auto factor = own(scale)) {
      // Each step rounds to the result's dtype, which decides the integer that a value gets.
      hidden = hidden.to(out.dtype()) * factor->to(out.dtype());
      if (const auto shift = own(offset)) hidden += shift->to(out.dtype());
      hidden = rounded_to(hidden, at::kChar);
    }
    results.push_back(layer(hidden, weight2, bias2, out_scale2, weight_scale2, weight_offset2));
    first = end;
  }
  out.store_reshaped(at::cat(results));
}

}  // namespace npuport::ops
