// Functions of one tensor, element by element.
#include "emulator/ops/operator.h"

namespace npuport::ops {

// Signs and rounding

OPERATOR(aclnnAbs, In self, Out out) { out = at::abs(self); }
OPERATOR(aclnnNeg, In self, Out out) { at::neg_out(out, self); }
OPERATOR(aclnnSign, In self, Out out) { out = at::sgn(self); }
OPERATOR(aclnnSignbit, In self, Out out) { at::signbit_out(out, self); }
OPERATOR(aclnnAngleV2, In self, Out out) { out = at::angle(self); }
OPERATOR(aclnnCeil, In self, Out out) { out = at::ceil(self); }
OPERATOR(aclnnFloor, In self, Out out) { out = at::floor(self); }
OPERATOR(aclnnRound, In self, Out out) { out = at::round(self); }
OPERATOR(aclnnTrunc, In self, Out out) { out = at::trunc(self); }
OPERATOR(aclnnFrac, In self, Out out) { at::frac_out(out, self); }
OPERATOR(aclnnInplaceCeil, InOut self) { self.ceil_(); }
OPERATOR(aclnnInplaceFloor, InOut self) { self.floor_(); }
OPERATOR(aclnnInplaceFrac, InOut self) { self.frac_(); }

OPERATOR(aclnnRoundDecimals, In self, int64_t decimals, Out out) {
  out = self.is_floating_point() ? at::round(self, decimals) : self;
}
OPERATOR(aclnnInplaceRoundDecimals, InOut self, int64_t decimals) {
  if (self.is_floating_point()) self.round_(decimals);
}

// Powers and logarithms

OPERATOR(aclnnReciprocal, In self, Out out) { at::reciprocal_out(out, self); }
OPERATOR(aclnnSqrt, In self, Out out) { at::sqrt_out(out, self); }
OPERATOR(aclnnRsqrt, In self, Out out) { at::rsqrt_out(out, upcast(self)); }
OPERATOR(aclnnExp, In self, Out out) { at::exp_out(out, self); }
OPERATOR(aclnnExp2, In self, Out out) { at::exp2_out(out, self); }
OPERATOR(aclnnExpm1, In self, Out out) { at::expm1_out(out, self); }
OPERATOR(aclnnLog, In self, Out out) { at::log_out(out, self); }
OPERATOR(aclnnLog2, In self, Out out) { at::log2_out(out, self); }
OPERATOR(aclnnLog10, In self, Out out) { at::log10_out(out, self); }
OPERATOR(aclnnLog1p, In self, Out out) { at::log1p_out(out, self); }
OPERATOR(aclnnInplaceReciprocal, InOut self) { self.reciprocal_(); }
OPERATOR(aclnnInplaceSqrt, InOut self) { self.sqrt_(); }
OPERATOR(aclnnInplaceRsqrt, InOut self) { at::rsqrt_out(self, upcast(self)); }
OPERATOR(aclnnInplaceExp, InOut self) { self.exp_(); }
OPERATOR(aclnnInplaceExp2, InOut self) { self.exp2_(); }
OPERATOR(aclnnInplaceExpm1, InOut self) { self.expm1_(); }
OPERATOR(aclnnInplaceLog, InOut self) { self.log_(); }
OPERATOR(aclnnInplaceLog2, InOut self) { self.log2_(); }
OPERATOR(aclnnInplaceLog10, InOut self) { self.log10_(); }
OPERATOR(aclnnInplaceLog1p, InOut self) { self.log1p_(); }

// Trigonometry

OPERATOR(aclnnSin, In self, Out out) { at::sin_out(out, self); }
OPERATOR(aclnnCos, In self, Out out) { at::cos_out(out, self); }
OPERATOR(aclnnTan, In self, Out out) { at::tan_out(out, self); }
OPERATOR(aclnnAsin, In self, Out out) { at::asin_out(out, self); }
OPERATOR(aclnnAcos, In self, Out out) { at::acos_out(out, self); }
OPERATOR(aclnnAtan, In self, Out out) { at::atan_out(out, self); }
OPERATOR(aclnnSinh, In self, Out out) { at::sinh_out(out, self); }
OPERATOR(aclnnCosh, In self, Out out) { at::cosh_out(out, self); }
OPERATOR(aclnnTanh, In self, Out out) { at::tanh_out(out, self); }
OPERATOR(aclnnAsinh, In self, Out out) { at::asinh_out(out, self); }
OPERATOR(aclnnAcosh, In self, Out out) { at::acosh_out(out, self); }
OPERATOR(aclnnAtanh, In self, Out out) { at::atanh_out(out, self); }
OPERATOR(aclnnSinc, In self, Out out) { at::sinc_out(out, self); }
OPERATOR(aclnnInplaceSin, InOut self) { self.sin_(); }
OPERATOR(aclnnInplaceCos, InOut self) { self.cos_(); }
OPERATOR(aclnnInplaceTan, InOut self) { self.tan_(); }
OPERATOR(aclnnInplaceAsin, InOut self) { self.asin_(); }
OPERATOR(aclnnInplaceAcos, InOut self) { self.acos_(); }
OPERATOR(aclnnInplaceAtan, InOut self) { self.atan_(); }
OPERATOR(aclnnInplaceSinh, InOut self) { self.sinh_(); }
OPERATOR(aclnnInplaceCosh, InOut self) { self.cosh_(); }
OPERATOR(aclnnInplaceTanh, InOut self) { self.tanh_(); }
OPERATOR(aclnnInplaceAsinh, InOut self) { self.asinh_(); }
OPERATOR(aclnnInplaceAcosh, InOut self) { self.acosh_(); }
OPERATOR(aclnnInplaceAtanh, InOut self) { self.atanh_(); }
OPERATOR(aclnnInplaceSinc, InOut self) { self.sinc_(); }

// Probability

OPERATOR(aclnnErf, In self, Out out) { at::erf_out(out, self); }
OPERATOR(aclnnErfc, In self, Out out) { at::erfc_out(out, self); }
OPERATOR(aclnnErfinv, In self, Out out) { at::erfinv_out(out, self); }
OPERATOR(aclnnInplaceErf, InOut self) { self.erf_(); }
OPERATOR(aclnnInplaceErfc, InOut self) { self.erfc_(); }
OPERATOR(aclnnInplaceErfinv, InOut self) { self.erfinv_(); }

/// A negative `eps` stands for none.
OPERATOR(aclnnLogit, In self, double eps, Out out) { at::logit_out(out, self, eps); }
OPERATOR(aclnnLogitGrad, In self, In grad, double eps, Out out) {
  out = at::logit_backward(grad, self, eps);
}

// Logic and special values

OPERATOR(aclnnLogicalNot, In self, Out out) { at::logical_not_out(out, self); }
OPERATOR(aclnnBitwiseNot, In self, Out out) { at::bitwise_not_out(out, self); }
OPERATOR(aclnnIsFinite, In self, Out out) { out = at::isfinite(self); }
OPERATOR(aclnnIsPosInf, In self, Out out) { at::isposinf_out(out, self); }
OPERATOR(aclnnIsNegInf, In self, Out out) { at::isneginf_out(out, self); }
OPERATOR(aclnnInplaceLogicalNot, InOut self) { self.logical_not_(); }

OPERATOR(aclnnNanToNum, In self, float nan, float positive, float negative, Out out) {
  out = at::nan_to_num(self, nan, positive, negative);
}
OPERATOR(aclnnInplaceNanToNum, InOut self, float nan, float positive, float negative) {
  self.nan_to_num_(nan, positive, negative);
}

}  // namespace npuport::ops
