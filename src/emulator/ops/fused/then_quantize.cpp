// Norms and gates joined with the quantisation of their result.
#include "emulator/ops/fused/gating.h"
#include "emulator/ops/fused/normalization.h"
#include "emulator/ops/fused/quantization.h"
#include "emulator/ops/fused/quantized_matmul.h"

namespace npuport::ops {
namespace {

/// Stores the sum, and gives its norm in float32.
at::Tensor norm_of_sum(In x1, In x2, In gamma, MaybeIn beta, double epsilon, const Output& sum) {
  const at::Tensor exact = upcast(x1) + x2;
  sum.store(exact);
  const at::Tensor norm = std::get<0>(rms_norm(exact, gamma, epsilon));
  return beta ? norm + *beta : norm;
}

void experts_swiglu(In x, In weight, In scale, In row_scale, In group_ends, const Output& out,
                    const Output& out_scale) {
  if (x.scalar_type() != at::kChar || weight.scalar_type() != at::kChar || scale.dim() != 2)
    not_emulated("for another form than int8 with a scale for each column");
  for (int64_t group = 0, first = 0; group < group_ends.numel(); ++group) {
    const auto end = group_ends[group].item<int64_t>();
    const auto part = [&](In all) { return all.narrow(0, first, end - first); };
    const at::Tensor product =
        scaled_product(part(x), weight[group], {}, scale[group], part(row_scale));
    quantise_rows(swiglu(product.to(at::kFloat)), Output{part(out)}, Output{part(out_scale)});
    first = end;
  }
}

}  // namespace

/// Without `wanted`, the second result is made only if there are two smoothings.
OPERATOR(aclnnAddRmsNormDynamicQuantV2, In x1, In x2, In gamma, MaybeIn smoothing1,
         MaybeIn smoothing2, MaybeIn beta, double epsilon, Flags wanted, Out out1, Out out2,
         Out sum, Out scale1, Out scale2) {
  const at::Tensor norm = norm_of_sum(x1, x2, gamma, beta, epsilon, sum);
  const bool by_default = wanted.values.empty();
  if (by_default || wanted[0]) quantise_rows(smoothing1 ? norm * *smoothing1 : norm, out1, scale1);
  if (by_default ? smoothing1 && smoothing2 : wanted[1])
    quantise_rows(smoothing2 ? norm * *smoothing2 : norm, out2, scale2);
}

/// Here a dynamic `scale` is what a row was multiplied by, the inverse of the others'.
OPERATOR(aclnnSwiGluQuantV2, In x, MaybeIn smoothing, MaybeIn offset, MaybeIn groups,
         bool activate_left, Text mode, int64_t list_type, int64_t dtype, Out out, MaybeOut scale) {
  at::Tensor values = swiglu(x, activate_left);
  if (out.sizes() != values.sizes()) not_emulated("with packed int4");
  const auto for_rows = [&](In table) {
    return groups ? by_group(table, list_type == 1 ? groups->cumsum(0) : *groups, values) : table;
  };
  if (smoothing) values = values * for_rows(*smoothing);
  if (mode == "dynamic") {
    const at::Tensor factor = 127 / values.abs().amax(-1, /*keepdim=*/true);
    scale.store_reshaped(factor);
    values = (values * factor).nan_to_num(0);
  } else if (offset) {
    values = values + for_rows(*offset);
  }
  out = rounded_to(values, out.scalar_type());
}

/// `counts` has each group's rows. Those past the last group stay unwritten.
OPERATOR(aclnnDequantSwigluQuant, Moved x, MaybeIn scale, MaybeIn row_scale, MaybeIn bias,
         MaybeIn smoothing, MaybeIn offset, MaybeIn counts, bool activate_left, Text mode, Out out,
         Out out_scale) {
  if (mode != "dynamic" || (counts && counts->dim() != 1))
    not_emulated("with a static quantisation or a sparse list of groups");
  const int64_t rows = counts ? counts->sum().item<int64_t>() : out_scale.numel();
  const auto used = [&](In all) { return all.reshape({out_scale.numel(), -1}).narrow(0, 0, rows); };
  check_written(used(x));
  at::Tensor values = used(x).to(at::kFloat);
  const auto for_rows = [&](In table) {
    const at::Tensor by_row = table.reshape({-1, table.size(-1)});
    return counts ? by_row.repeat_interleave(*counts, 0) : by_row;
  };
  if (bias && !bias->is_floating_point()) values += for_rows(*bias);
  if (scale) values *= for_rows(*scale);
  if (row_scale) values *= used(*row_scale);
  if (bias && bias->is_floating_point()) values += for_rows(*bias);
  values = swiglu(values, activate_left);
  quantise_rows(smoothing ? values * for_rows(*smoothing) : values, Output{used(out)},
                Output{used(out_scale)});
}

/// CANN and vllm-ascend's own operator of this name mean different things by a `variant` of 1.
OPERATOR(aclnnDequantSwigluQuantV2, Moved x, MaybeIn scale, MaybeIn row_scale, MaybeIn bias,
         MaybeIn smoothing, MaybeIn offset, MaybeIn counts, bool activate_left, Text mode,
         int64_t dtype, Text rounding, int64_t axis, int64_t variant, double limit, double alpha,
         double shift, Out out, Out out_scale) {
  if (variant != 0 || rounding != "rint" || (axis != -1 && axis != x.dim() - 1))
    not_emulated("with a clamped SwiGLU, another rounding or another axis");
  aclnnDequantSwigluQuant_body(x, scale, row_scale, bias, smoothing, offset, counts, activate_left,
                               mode, std::move(out), std::move(out_scale));
}

OPERATOR(aclnnGroupedMatmulSwigluQuantWeightNZ, In x, In weight, MaybeIn bias, MaybeIn offset,
         In scale, In row_scale, In group_ends, Out out, Out out_scale, MaybeOut out_offset) {
  if (bias || offset) not_emulated("with a bias or an offset");
  experts_swiglu(x, weight, scale, row_scale, group_ends, out, out_scale);
}

OPERATOR(aclnnGroupedMatmulSwigluQuantWeightNzV2, In x, InList weight, InList scale, InList assist,
         MaybeIn bias, In row_scale, MaybeIn smoothing, In groups, int64_t scale_mode,
         int64_t scale_dtype, int64_t mode, int64_t list_type, Ints tuning, Out out,
         Out out_scale) {
  if (weight.size() != 1 || scale.size() != 1 || bias || smoothing || mode != 0)
    not_emulated("with several weights, a bias, a smoothing or scales by block");
  experts_swiglu(x, weight[0], scale[0], row_scale, list_type == 1 ? groups.cumsum(0) : groups, out,
                 out_scale);
}

}  // namespace npuport::ops
