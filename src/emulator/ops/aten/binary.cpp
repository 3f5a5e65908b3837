// Arithmetic on two or three operands, element by element.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// A number as an operand that, like a Python number, does not widen the result's dtype.
at::Tensor number(Scalar value) { return at::native::wrapped_scalar_tensor(value); }

std::optional<std::string_view> rounding(int mode) {
  require(mode >= 0 && mode <= 2, "the rounding mode is ", mode, ", not 0, 1 or 2");
  if (mode == 0) return std::nullopt;
  return mode == 1 ? "trunc" : "floor";
}

}  // namespace

OPERATOR(aclnnAdd, In self, In other, Scalar alpha, Out out) {
  at::add_out(out, self, other, alpha);
}
OPERATOR(aclnnAdds, In self, Scalar other, Scalar alpha, Out out) {
  at::add_out(out, self, number(other), alpha);
}
OPERATOR(aclnnAddV3, Scalar self, In other, Scalar alpha, Out out) {
  at::add_out(out, number(self), other, alpha);
}
OPERATOR(aclnnInplaceAdd, InOut self, In other, Scalar alpha) { self.add_(other, alpha); }
OPERATOR(aclnnInplaceAdds, InOut self, Scalar other, Scalar alpha) { self.add_(other, alpha); }

OPERATOR(aclnnSub, In self, In other, Scalar alpha, Out out) {
  // ATen does not subtract booleans.
  if (self.scalar_type() == at::kBool && other.scalar_type() == at::kBool) {
    return out.store(at::sub(self.to(at::kLong), other.to(at::kLong), alpha.toLong()));
  }
  at::sub_out(out, self, other, alpha);
}
OPERATOR(aclnnSubs, In self, Scalar other, Scalar alpha, Out out) {
  at::sub_out(out, self, number(other), alpha);
}
OPERATOR(aclnnRsub, In self, In other, Scalar alpha, Out out) {
  at::sub_out(out, other, self, alpha);
}
OPERATOR(aclnnRsubs, In self, Scalar other, Scalar alpha, Out out) {
  at::sub_out(out, number(other), self, alpha);
}
OPERATOR(aclnnInplaceSub, InOut self, In other, Scalar alpha) { self.sub_(other, alpha); }
OPERATOR(aclnnInplaceSubs, InOut self, Scalar other, Scalar alpha) { self.sub_(other, alpha); }

OPERATOR(aclnnMul, In self, In other, Out out) { at::mul_out(out, self, other); }
OPERATOR(aclnnMuls, In self, Scalar other, Out out) { at::mul_out(out, self, number(other)); }
OPERATOR(aclnnInplaceMul, InOut self, In other) { self.mul_(other); }
OPERATOR(aclnnInplaceMuls, InOut self, Scalar other) { self.mul_(other); }

OPERATOR(aclnnDiv, In self, In other, Out out) { at::div_out(out, self, other); }
OPERATOR(aclnnDivs, In self, Scalar other, Out out) { at::div_out(out, self, number(other)); }
OPERATOR(aclnnDivMod, In self, In other, int mode, Out out) {
  at::div_out(out, self, other, rounding(mode));
}
OPERATOR(aclnnDivMods, In self, Scalar other, int mode, Out out) {
  at::div_out(out, self, number(other), rounding(mode));
}
OPERATOR(aclnnFloorDivide, In self, In other, Out out) { at::floor_divide_out(out, self, other); }
OPERATOR(aclnnFloorDivides, In self, Scalar other, Out out) {
  at::floor_divide_out(out, self, number(other));
}
OPERATOR(aclnnInplaceDiv, InOut self, In other) { self.div_(other); }
/// torch_npu averages the integers of a collective with this, and its tests expect integers back.
OPERATOR(aclnnInplaceDivs, InOut self, Scalar other) {
  if (c10::isIntegralType(self.scalar_type(), /*includeBool=*/false)) {
    self = at::div(self, other, "trunc");
  } else {
    self.div_(other);
  }
}
OPERATOR(aclnnInplaceDivMod, InOut self, In other, int mode) { self.div_(other, rounding(mode)); }
OPERATOR(aclnnInplaceDivMods, InOut self, Scalar other, int mode) {
  self.div_(other, rounding(mode));
}
OPERATOR(aclnnInplaceFloorDivide, InOut self, In other) { self.floor_divide_(other); }
OPERATOR(aclnnInplaceFloorDivides, InOut self, Scalar other) { self.floor_divide_(other); }

OPERATOR(aclnnFmodTensor, In self, In other, Out out) { at::fmod_out(out, self, other); }
OPERATOR(aclnnFmodScalar, In self, Scalar other, Out out) { at::fmod_out(out, self, other); }
OPERATOR(aclnnInplaceFmodTensor, InOut self, In other) { self.fmod_(other); }
OPERATOR(aclnnInplaceFmodScalar, InOut self, Scalar other) { self.fmod_(other); }
OPERATOR(aclnnRemainderTensorTensor, In self, In other, Out out) {
  if (out.numel() == 1 && out.dim() <= 1) return out.store_reshaped(at::remainder(self, other));
  at::remainder_out(out, self, other);
}
OPERATOR(aclnnRemainderTensorScalar, In self, Scalar other, Out out) {
  const bool gives_nan = other.equal(0) && out.is_floating_point();
  at::remainder_out(out, gives_nan ? self.to(out.scalar_type()) : self, other);
}
OPERATOR(aclnnRemainderScalarTensor, Scalar self, In other, Out out) {
  out = at::remainder(self, other);
}
OPERATOR(aclnnInplaceRemainderTensorTensor, InOut self, In other) { self.remainder_(other); }
OPERATOR(aclnnInplaceRemainderTensorScalar, InOut self, Scalar other) { self.remainder_(other); }
OPERATOR(aclnnGcd, In self, In other, Out out) { at::gcd_out(out, self, other); }

OPERATOR(aclnnPowTensorTensor, In self, In exponent, Out out) { at::pow_out(out, self, exponent); }
/// In 16 bits ATen rounds some powers twice, in the elements that fill no vector of the host.
OPERATOR(aclnnPowTensorScalar, In self, Scalar exponent, Out out) {
  if (c10::isReducedFloatingType(self.scalar_type()) && !exponent.equal(2)) {
    return out.store(upcast(self).pow(exponent));
  }
  at::pow_out(out, self, exponent);
}
OPERATOR(aclnnPowScalarTensor, Scalar self, In exponent, Out out) { out = at::pow(self, exponent); }
OPERATOR(aclnnInplacePowTensorTensor, InOut self, In exponent) { self.pow_(exponent); }
OPERATOR(aclnnInplacePowTensorScalar, InOut self, Scalar exponent) {
  aclnnPowTensorScalar_body(self, exponent, OutputOf<Access::write, false>(self));
}

OPERATOR(aclnnAtan2, In self, In other, Out out) { out = at::atan2(self, other); }
OPERATOR(aclnnInplaceAtan2, InOut self, In other) { self = at::atan2(self, other); }
OPERATOR(aclnnLogAddExp, In self, In other, Out out) { at::logaddexp_out(out, self, other); }
OPERATOR(aclnnLogAddExp2, In self, In other, Out out) { at::logaddexp2_out(out, self, other); }
OPERATOR(aclnnXLogYTensor, In self, In other, Out out) { at::xlogy_out(out, self, other); }
OPERATOR(aclnnXLogYScalarOther, In self, Scalar other, Out out) { at::xlogy_out(out, self, other); }
OPERATOR(aclnnXLogYScalarSelf, Scalar self, In other, Out out) { at::xlogy_out(out, self, other); }
OPERATOR(aclnnInplaceXLogYScalarOther, InOut self, Scalar other) { self.xlogy_(other); }

OPERATOR(aclnnComplex, In real, In imaginary, Out out) { out = at::complex(real, imaginary); }
OPERATOR(aclnnPolar, In modulus, In angle, Out out) { out = at::polar(modulus, angle); }

OPERATOR(aclnnAddcmul, In self, In first, In second, Scalar value, Out out) {
  at::addcmul_out(out, self, first, second, value);
}
OPERATOR(aclnnAddcdiv, In self, In first, In second, Scalar value, Out out) {
  at::addcdiv_out(out, self, first, second, value);
}
OPERATOR(aclnnInplaceAddcmul, InOut self, In first, In second, Scalar value) {
  self.addcmul_(first, second, value);
}
OPERATOR(aclnnInplaceAddcdiv, InOut self, In first, In second, Scalar value) {
  self.addcdiv_(first, second, value);
}

OPERATOR(aclnnLerp, In self, In end, In weight, Out out) { at::lerp_out(out, self, end, weight); }
OPERATOR(aclnnLerps, In self, In end, Scalar weight, Out out) {
  at::lerp_out(out, self, end, weight);
}
OPERATOR(aclnnInplaceLerp, InOut self, In end, In weight) { self.lerp_(end, weight); }
OPERATOR(aclnnInplaceLerps, InOut self, In end, Scalar weight) { self.lerp_(end, weight); }

}  // namespace npuport::ops
