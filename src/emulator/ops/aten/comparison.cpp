// Comparisons, element by element.
#include "emulator/ops/operator.h"

namespace npuport::ops {

OPERATOR(aclnnEqTensor, In self, In other, Out out) { at::eq_out(out, self, other); }
OPERATOR(aclnnEqScalar, In self, Scalar other, Out out) { at::eq_out(out, self, other); }
OPERATOR(aclnnInplaceEqTensor, InOut self, In other) { self.eq_(other); }
OPERATOR(aclnnInplaceEqScalar, InOut self, Scalar other) { self.eq_(other); }

OPERATOR(aclnnNeTensor, In self, In other, Out out) { at::ne_out(out, self, other); }
OPERATOR(aclnnNeScalar, In self, Scalar other, Out out) { at::ne_out(out, self, other); }
OPERATOR(aclnnInplaceNeTensor, InOut self, In other) { self.ne_(other); }
OPERATOR(aclnnInplaceNeScalar, InOut self, Scalar other) { self.ne_(other); }

OPERATOR(aclnnLtTensor, In self, In other, Out out) { at::lt_out(out, self, other); }
OPERATOR(aclnnLtScalar, In self, Scalar other, Out out) { at::lt_out(out, self, other); }
OPERATOR(aclnnInplaceLtTensor, InOut self, In other) { self.lt_(other); }
OPERATOR(aclnnInplaceLtScalar, InOut self, Scalar other) { self.lt_(other); }

OPERATOR(aclnnLeTensor, In self, In other, Out out) { at::le_out(out, self, other); }
OPERATOR(aclnnLeScalar, In self, Scalar other, Out out) { at::le_out(out, self, other); }
OPERATOR(aclnnInplaceLeTensor, InOut self, In other) { self.le_(other); }
OPERATOR(aclnnInplaceLeScalar, InOut self, Scalar other) { self.le_(other); }

OPERATOR(aclnnGtTensor, In self, In other, Out out) { at::gt_out(out, self, other); }
OPERATOR(aclnnGtScalar, In self, Scalar other, Out out) { at::gt_out(out, self, other); }
OPERATOR(aclnnInplaceGtTensor, InOut self, In other) { self.gt_(other); }
OPERATOR(aclnnInplaceGtScalar, InOut self, Scalar other) { self.gt_(other); }

OPERATOR(aclnnGeTensor, In self, In other, Out out) { at::ge_out(out, self, other); }
OPERATOR(aclnnGeScalar, In self, Scalar other, Out out) { at::ge_out(out, self, other); }
OPERATOR(aclnnInplaceGeTensor, InOut self, In other) { self.ge_(other); }
OPERATOR(aclnnInplaceGeScalar, InOut self, Scalar other) { self.ge_(other); }

OPERATOR(aclnnLessScalar, In self, Scalar other, Out out) { at::lt_out(out, self, other); }
OPERATOR(aclnnEqual, In self, In other, Out out) { out.fill_(at::equal(self, other)); }
OPERATOR(aclnnIsClose, In self, In other, double rtol, double atol, bool equal_nan, Out out) {
  out = at::isclose(self, other, rtol, atol, equal_nan);
}
OPERATOR(aclnnIsInScalarTensor, Scalar element, In set, bool assume_unique, bool invert, Out out) {
  out = at::isin(element, set, assume_unique, invert);
}
OPERATOR(aclnnIsInTensorScalar, In elements, Scalar set, bool assume_unique, bool invert, Out out) {
  out = at::isin(elements, set, assume_unique, invert);
}

// Choosing by comparison

OPERATOR(aclnnMaximum, In self, In other, Out out) { at::maximum_out(out, self, other); }
OPERATOR(aclnnMinimum, In self, In other, Out out) { at::minimum_out(out, self, other); }

OPERATOR(aclnnClamp, In self, MaybeScalar min, MaybeScalar max, Out out) {
  out = at::clamp(self, min, max);
}
OPERATOR(aclnnClampMin, In self, Scalar min, Out out) { out = at::clamp_min(self, min); }
OPERATOR(aclnnClampMax, In self, Scalar max, Out out) { out = at::clamp_max(self, max); }
OPERATOR(aclnnClampTensor, In self, MaybeIn min, MaybeIn max, Out out) {
  at::clamp_out(out, self, min, max);
}
OPERATOR(aclnnClampMinTensor, In self, In min, Out out) { at::clamp_min_out(out, self, min); }
OPERATOR(aclnnClampMaxTensor, In self, In max, Out out) { at::clamp_max_out(out, self, max); }
OPERATOR(aclnnInplaceClampMax, InOut self, Scalar max) { self.clamp_max_(max); }
OPERATOR(aclnnInplaceClampMinTensor, InOut self, In min) { self.clamp_min_(min); }
OPERATOR(aclnnInplaceClampMaxTensor, InOut self, In max) { self.clamp_max_(max); }

}  // namespace npuport::ops
