// Logic on two operands, by truth value and by bit.
#include "emulator/ops/operator.h"

namespace npuport::ops {

OPERATOR(aclnnLogicalAnd, In self, In other, Out out) { at::logical_and_out(out, self, other); }
OPERATOR(aclnnLogicalOr, In self, In other, Out out) { at::logical_or_out(out, self, other); }
OPERATOR(aclnnLogicalXor, In self, In other, Out out) { at::logical_xor_out(out, self, other); }
OPERATOR(aclnnInplaceLogicalAnd, InOut self, In other) { self.logical_and_(other); }
OPERATOR(aclnnInplaceLogicalOr, InOut self, In other) { self.logical_or_(other); }

OPERATOR(aclnnBitwiseAndTensor, In self, In other, Out out) {
  at::bitwise_and_out(out, self, other);
}
OPERATOR(aclnnBitwiseAndScalar, In self, Scalar other, Out out) {
  at::bitwise_and_out(out, self, other);
}
OPERATOR(aclnnBitwiseOrTensor, In self, In other, Out out) { at::bitwise_or_out(out, self, other); }
OPERATOR(aclnnBitwiseOrScalar, In self, Scalar other, Out out) {
  at::bitwise_or_out(out, self, other);
}
OPERATOR(aclnnBitwiseXorTensor, In self, In other, Out out) {
  at::bitwise_xor_out(out, self, other);
}
OPERATOR(aclnnBitwiseXorScalar, In self, Scalar other, Out out) {
  at::bitwise_xor_out(out, self, other);
}
OPERATOR(aclnnInplaceBitwiseAndTensor, InOut self, In other) { self.bitwise_and_(other); }
OPERATOR(aclnnInplaceBitwiseAndScalar, InOut self, Scalar other) { self.bitwise_and_(other); }
OPERATOR(aclnnInplaceBitwiseXorTensor, InOut self, In other) { self.bitwise_xor_(other); }
OPERATOR(aclnnInplaceBitwiseXorScalar, InOut self, Scalar other) { self.bitwise_xor_(other); }

OPERATOR(aclnnLeftShift, In self, In other, Out out) {
  at::bitwise_left_shift_out(out, self, other);
}
OPERATOR(aclnnLeftShifts, In self, Scalar other, Out out) {
  at::bitwise_left_shift_out(out, self, other);
}
OPERATOR(aclnnRightShift, In self, In other, Out out) {
  at::bitwise_right_shift_out(out, self, other);
}

}  // namespace npuport::ops
