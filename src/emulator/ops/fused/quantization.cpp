#include "emulator/ops/fused/quantization.h"

namespace npuport::ops {

at::Tensor rounded_to(In values, Dtype dtype) {
  if (!c10::isIntegralType(dtype, /*includeBool=*/false)) return values;
  const int64_t count = int64_t{1} << (8 * c10::elementSize(dtype));
  const int64_t lowest = c10::isSignedType(dtype) ? -count / 2 : 0;
  return values.round().to(at::kDouble).clamp_(lowest, lowest + count - 1).to(dtype);
}

at::Tensor unpacked_scale(In scale) {
  if (scale.is_floating_point()) return scale.to(at::kFloat);
  return scale.view(at::kLong).to(at::kInt).view(at::kFloat);
}

/// The chip keeps 19 bits of the scale, sets bit 46, and has 9 bits for the offset below that.
OPERATOR(aclnnTransQuantParamV2, In scale, MaybeIn offset, Out out) {
  at::Tensor bits = (scale.contiguous().view(at::kInt).to(at::kLong) & 0xFFFFE000) | int64_t{1}
                                                                                         << 46;
  if (offset)
    bits =
        bits | at::bitwise_left_shift(offset->round().clamp(-256, 255).to(at::kLong) & 0x1FF, 37);
  Output{out.view(at::kLong)}.store_reshaped(bits);
}

namespace {

/// A scale or an offset for each index of one axis, shaped to multiply `x`.
at::Tensor along(In values, In x, int64_t axis) {
  if (values.dim() > 1) return wide(values);
  std::vector<int64_t> shape(x.dim(), 1);
  shape[at::maybe_wrap_dim(axis, x.dim())] = -1;
  return wide(values).reshape(shape);
}

void quantise_rows(In x, MaybeIn smoothing, const Output& out, const Output& scale,
                   const Output& offset) {
  if (out.scalar_type() != at::kChar) not_emulated("for another result than int8");
  const at::Tensor values = smoothing ? wide(x) * *smoothing : wide(x);
  const at::Tensor top = values.amax(-1, true);
  const at::Tensor step =
      offset.defined() ? (top - values.amin(-1, true)) / 255 : values.abs().amax(-1, true) / 127;
  const at::Tensor shift = offset.defined() ? 127 - top / step : at::zeros_like(top);
  out.store(rounded_to((values / step + shift).nan_to_num(0), at::kChar));
  scale.store_reshaped(step);
  offset.store_reshaped(shift);
}

}  // namespace

OPERATOR(aclnnQuantize, In x, In scale, MaybeIn offset, DataType dtype, int32_t axis, Out out) {
  const at::Tensor scaled = wide(x) / along(scale, x, axis);
  out = rounded_to(offset ? scaled + along(*offset, x, axis) : scaled, out.scalar_type());
}

OPERATOR(aclnnAscendQuantV3, In x, In scale, MaybeIn offset, bool squares, Text rounding,
         DataType dtype, int32_t axis, Out out) {
  if (rounding != "round" || out.sizes() != x.sizes())
    not_emulated("with this rounding or packing");
  const at::Tensor scaled = wide(x) * along(scale, x, axis).pow(squares ? 2 : 1);
  out = rounded_to(offset ? scaled + along(*offset, x, axis) : scaled, out.scalar_type());
}

OPERATOR(aclnnAscendAntiQuant, In x, In scale, MaybeIn offset, DataType dtype, bool squares,
         Out out) {
  if (out.sizes() != x.sizes()) not_emulated("with packed int4");
  out = (offset ? x.to(at::kFloat) + *offset : x.to(at::kFloat)) * wide(scale).pow(squares ? 2 : 1);
}

OPERATOR(aclnnDynamicQuant, In x, MaybeIn smoothing, Out out, Out scale) {
  quantise_rows(x, smoothing, out, scale, {});
}

OPERATOR(aclnnDynamicQuantV2, In x, MaybeIn smoothing, MaybeIn group_ends, DataType dtype, Out out,
         Out scale, MaybeOut offset) {
  if (!group_ends || !smoothing) return quantise_rows(x, smoothing, out, scale, offset);
  const at::Tensor rows = at::arange(x.numel() / x.size(-1), group_ends->options());
  const at::Tensor groups =
      at::searchsorted(*group_ends, rows, false, /*right=*/true).clamp_max(smoothing->size(0) - 1);
  quantise_rows(x, smoothing->index({groups}).view(x.sizes()), out, scale, offset);
}

}  // namespace npuport::ops
