#include "emulator/ops/fused/quantization.h"

#include "emulator/ops/fused/cache.h"

namespace npuport::ops {

at::Tensor rounded_to(In values, Dtype dtype) {
  if (!c10::isIntegralType(dtype, /*includeBool=*/false)) return values;
  const int64_t count = int64_t{1} << (8 * c10::elementSize(dtype));
  const int64_t lowest = c10::isSignedType(dtype) ? -count / 2 : 0;
  // Every float holds a byte's bounds.
  const Dtype exact = c10::elementSize(dtype) == 1 ? values.scalar_type() : at::kDouble;
  return values.round().to(exact).clamp_(lowest, lowest + count - 1).to(dtype);
}

at::Tensor unpacked_scale(In scale) {
  if (scale.is_floating_point()) return scale.to(at::kFloat);
  return scale.view(at::kLong).to(at::kInt).view(at::kFloat);
}

void store_quantised(In values, const Output& out) {
  if (out.scalar_type() != at::kInt || out.sizes() == values.sizes())
    return out.store(rounded_to(values, out.scalar_type()));
  const at::Tensor nibbles = values.round().clamp_(-8, 7).to(at::kLong) & 0xF;
  out.store(
      nibbles.unflatten(-1, {out.size(-1), 8}).bitwise_left_shift(at::arange(0, 32, 4)).sum(-1));
}

void quantise_rows(In values, const Output& out, const Output& scale, const Output& offset) {
  if (out.is_floating_point() || out.scalar_type() == at::kByte) not_emulated("for a float result");
  const int64_t largest = out.scalar_type() == at::kInt ? 7 : 127;
  const at::Tensor top = values.amax(-1, true);
  const at::Tensor step = offset.defined() ? (top - values.amin(-1, true)) / (2 * largest + 1)
                                           : values.abs().amax(-1, true) / largest;
  const at::Tensor shift = offset.defined() ? largest - top / step : at::zeros_like(top);
  store_quantised((values / step + shift).nan_to_num(0), out);
  scale.store_reshaped(step);
  offset.store_reshaped(shift);
}

at::Tensor by_group(In table, In ends, In x) {
  const at::Tensor rows = at::arange(x.numel() / std::max<int64_t>(x.size(-1), 1), ends.options());
  const at::Tensor groups = at::searchsorted(ends, rows, /*out_int32=*/false, /*right=*/true);
  at::DimVector shape(x.sizes());
  shape.back() = table.dim() > 1 ? table.size(-1) : 1;
  return upcast(table).index({groups.clamp_max(table.size(0) - 1)}).view(shape);
}

at::Tensor unpacked_int4(In packed, int64_t axis) {
  if (packed.scalar_type() != at::kInt) return packed;
  // Each is moved to the top and back, which extends its sign.
  const at::Tensor at_top = packed.movedim(axis, -1).unsqueeze(-1).bitwise_left_shift(
      at::arange(28, -1, -4, packed.options()));
  return at_top.bitwise_right_shift(28).to(at::kChar).flatten(-2).movedim(-1, axis);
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

/// With `rounds`, the scale goes to the nearest value of 19 bits.
OPERATOR(aclnnTransQuantParamV3, In scale, MaybeIn offset, int64_t rounds, Out out) {
  const at::Tensor bits = scale.contiguous().view(at::kInt);
  const at::Tensor half =
      rounds != 0 ? (bits.bitwise_right_shift(13) & 1) + 0xFFF : at::zeros_like(bits);
  aclnnTransQuantParamV2_body((bits + half).view(at::kFloat), offset, std::move(out));
}

namespace {

/// A scale or an offset for each index of one axis, shaped to multiply `x`.
at::Tensor along(In values, In x, int64_t axis) {
  if (values.dim() > 1) return upcast(values);
  std::vector<int64_t> shape(x.dim(), 1);
  shape[at::maybe_wrap_dim(axis, x.dim())] = -1;
  return upcast(values).reshape(shape);
}

}  // namespace

OPERATOR(aclnnQuantize, In x, In scale, MaybeIn offset, DataType dtype, int32_t axis, Out out) {
  if (scale.numel() == 1) axis = 0;  // torch_npu passes 1, which a vector lacks.
  const at::Tensor scaled = upcast(x) / along(scale, x, axis);
  out = rounded_to(offset ? scaled.add_(along(*offset, x, axis)) : scaled, out.scalar_type());
}

OPERATOR(aclnnAscendQuantV3, In x, In scale, MaybeIn offset, bool squares, Text rounding,
         DataType dtype, int32_t axis, Out out) {
  require(x.dim() > 0, "the input has no axis");
  if (rounding != "round") not_emulated("with this rounding");
  const at::Tensor scaled = upcast(x) * along(scale, x, axis).pow(squares ? 2 : 1);
  store_quantised(offset ? scaled + along(*offset, x, axis) : scaled, out);
}

OPERATOR(aclnnAscendAntiQuant, In x, In scale, MaybeIn offset, DataType dtype, bool squares,
         Out out) {
  const at::Tensor values =
      unpacked_int4(x.scalar_type() == at::kInt ? at::atleast_1d(x) : x).to(at::kFloat);
  out = (offset ? values + *offset : values) * upcast(scale).pow(squares ? 2 : 1);
}

OPERATOR(aclnnDynamicQuant, In x, MaybeIn smoothing, Out out, Out scale) {
  quantise_rows(smoothing ? upcast(x) * *smoothing : upcast(x), out, scale);
}

OPERATOR(aclnnDynamicQuantV2, In x, MaybeIn smoothing, MaybeIn group_ends, DataType dtype, Out out,
         Out scale, MaybeOut offset) {
  at::Tensor values = upcast(x);
  if (smoothing) values = values * (group_ends ? by_group(*smoothing, *group_ends, x) : *smoothing);
  quantise_rows(values, out, scale, offset);
}

OPERATOR(aclnnGroupQuant, In x, In scale, In group_ends, MaybeIn offset, DataType dtype, Out out) {
  const at::Tensor scaled = upcast(x) * by_group(scale, group_ends, x);
  store_quantised(offset ? scaled + upcast(*offset) : scaled, out);
}

OPERATOR(aclnnInplaceQuantScatter, Out cache, In starts, In updates, In scale, MaybeIn offset,
         int64_t axis, int64_t scale_axis, int64_t reduction) {
  const at::Tensor scaled = upcast(updates) / along(scale.flatten(), updates, scale_axis);
  const at::Tensor values =
      offset ? scaled + along(offset->flatten(), updates, scale_axis) : scaled;
  write_from(cache, starts, rounded_to(values, cache.scalar_type()), axis);
}

}  // namespace npuport::ops
