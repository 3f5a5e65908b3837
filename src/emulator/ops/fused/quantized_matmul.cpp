// Products with quantised operands, and products in groups.
#include "emulator/ops/fused/quantized_matmul.h"

#include "emulator/ops/fused/quantization.h"

namespace npuport::ops {
namespace {

/// A scale or an offset of a weight: one for all, one for each column, or one for each `group`
/// rows.
at::Tensor for_weight(In values, In weight) {
  if (values.dim() < 2 || values.size(0) == 1) return upcast(values).flatten();
  const int64_t group = (weight.size(0) + values.size(0) - 1) / values.size(0);
  return upcast(values).repeat_interleave(group, 0).slice(0, 0, weight.size(0));
}

}  // namespace

at::Tensor dequantised(In weight, In scale, MaybeIn offset, Dtype dtype) {
  if (weight.scalar_type() == at::kInt) not_emulated("with packed int4");
  at::Tensor values = weight.to(at::kFloat);
  if (offset) values = upcast((values + for_weight(*offset, weight)).to(dtype));
  return upcast((values * for_weight(scale, weight)).to(dtype));
}

at::Tensor scaled_product(In x, In weight, MaybeIn bias, MaybeIn scale, MaybeIn row_scale) {
  if (x.scalar_type() == at::kByte) not_emulated("with operands packed in bytes");
  const at::Tensor left = unpacked_int4(x);
  const at::Tensor right = unpacked_int4(weight, weight.size(-2) == left.size(-1) ? -1 : -2);
  const Dtype exact = x.is_floating_point() ? at::kFloat : at::kDouble;
  at::Tensor result = at::matmul(left.to(exact), right.to(exact));
  if (bias && !bias->is_floating_point()) result += *bias;
  if (scale) result *= unpacked_scale(*scale).flatten();
  if (row_scale) result *= row_scale->reshape({-1, 1});
  return bias && bias->is_floating_point() ? result + *bias : result;
}

namespace {

/// One group's tensor: the list has one for each, or one that stacks them all.
std::optional<at::Tensor> of_group(InList list, int64_t group, bool is_stacked) {
  if (list.empty() || !list[0].defined() || list[0].numel() == 0) return std::nullopt;
  return is_stacked ? list[0][group] : list[group];
}

struct Grouped {
  InList x, weight, bias, scale, weight_scale, weight_offset, row_scale;
  /// Where each group ends along the axis that is split. Empty if each has its own tensors.
  std::vector<int64_t> ends;
  bool splits_depth = false;

  void multiply(const auto& out) const {
    const bool is_stacked = weight.size() == 1 && weight[0].dim() == 3;
    const auto groups = static_cast<int64_t>(ends.empty() ? x.size() : ends.size());
    for (int64_t group = 0, first = 0; group < groups; ++group) {
      const int64_t end = ends.empty() ? first + x[group].size(0) : ends[group];
      const auto part = [&](In all, int64_t axis = 0) { return all.slice(axis, first, end); };
      const auto own = [&](InList list) { return of_group(list, group, is_stacked); };
      if (splits_depth) {
        const at::Tensor product = at::matmul(upcast(part(x[0], 1)), upcast(part(weight[0])));
        Output{out.size() == 1 ? out[0][group] : In(out[group])}.store(product);
      } else {
        const at::Tensor rows = x.size() == 1 && !ends.empty() ? part(x[0]) : x[group];
        at::Tensor matrix = is_stacked ? weight[0][group] : weight[group];
        if (const auto factors = own(weight_scale))
          matrix = dequantised(matrix, *factors, own(weight_offset), rows.scalar_type());
        const auto by_row = row_scale.empty() ? std::nullopt : std::optional(part(row_scale[0]));
        const Output target{out.size() == 1 && groups > 1 ? part(out[0]) : In(out[group])};
        const Output filled{target.slice(0, 0, rows.size(0))};
        filled.store(rounded_to(scaled_product(rows, matrix, own(bias), own(scale), by_row),
                                target.scalar_type()));
      }
      first = end;
    }
  }
};

std::vector<int64_t> group_ends(MaybeIn list, int64_t list_type) {
  if (!list) return {};
  if (list_type > 1) not_emulated("with a sparse list of groups");
  const at::Tensor ends = (list_type == 1 ? list->cumsum(0) : *list).to(at::kLong).contiguous();
  return {ends.const_data_ptr<int64_t>(), ends.const_data_ptr<int64_t>() + ends.numel()};
}

}  // namespace

OPERATOR(aclnnWeightQuantBatchMatmulV2, In x, In weight, In weight_scale, MaybeIn weight_offset,
         MaybeIn scale, MaybeIn offset, MaybeIn bias, int group_size, Out out) {
  if (group_size > 0 && weight.size(0) % group_size != 0)
    not_emulated("with a last group that is not full");
  at::Tensor result =
      at::matmul(upcast(x), dequantised(weight, weight_scale, weight_offset, x.scalar_type()));
  if (bias) result += *bias;
  if (scale) result *= unpacked_scale(*scale);
  out = rounded_to(offset ? result + *offset : result, out.scalar_type());
}

OPERATOR(aclnnQuantMatmulV5, In x, In weight, MaybeIn row_scale, In scale, MaybeIn out_scale,
         MaybeIn row_offset, MaybeIn offset, MaybeIn out_offset, MaybeIn bias, bool x_transposed,
         bool weight_transposed, int64_t group_size, Out out) {
  const auto is_given = [](MaybeIn tensor) { return tensor && tensor->numel() > 0; };
  if (is_given(out_scale) || is_given(row_offset) || is_given(out_offset) || group_size != 0)
    not_emulated("with scales by block or further offsets");
  const auto factors = out.scalar_type() == at::kInt ? std::nullopt : std::optional(scale);
  const at::Tensor result =
      scaled_product(x_transposed ? x.mT() : x, weight_transposed ? weight.mT() : weight, bias,
                     factors, row_scale);
  out = rounded_to(offset ? result + *offset : result, out.scalar_type());
}

OPERATOR(aclnnQuantMatmulWeightNz, In x, In weight, MaybeIn row_scale, In scale, MaybeIn out_scale,
         MaybeIn row_offset, MaybeIn offset, MaybeIn out_offset, MaybeIn bias, bool x_transposed,
         bool weight_transposed, int64_t group_size, Out out) {
  aclnnQuantMatmulV5_body(x, weight, row_scale, scale, out_scale, row_offset, offset, out_offset,
                          bias, x_transposed, weight_transposed, group_size, std::move(out));
}

OPERATOR(aclnnGroupedMatmul, InList x, InList weight, InList bias, InList scale, InList offset,
         InList weight_scale, InList weight_offset, Ints ends, int64_t split, OutList out) {
  if (!offset.empty()) not_emulated("with an offset");
  Grouped{x, weight, bias, scale, weight_scale, weight_offset, {}, ends.vec()}.multiply(out);
}

OPERATOR(aclnnGroupedMatmulV5, InList x, InList weight, InList bias, InList scale, InList offset,
         InList weight_scale, InList weight_offset, InList row_scale, MaybeIn groups,
         InList activation_input, InList activation_scale, InList activation_offset, int64_t split,
         int64_t axis, int64_t list_type, int64_t activation, Ints tuning, OutList out,
         OutList activated, OutList out_scale) {
  if (!offset.empty() || activation != 0) not_emulated("with an offset or an activation");
  Grouped{x,
          weight,
          bias,
          scale,
          weight_scale,
          weight_offset,
          row_scale,
          group_ends(groups, list_type),
          axis == 2}
      .multiply(out);
}

}  // namespace npuport::ops
