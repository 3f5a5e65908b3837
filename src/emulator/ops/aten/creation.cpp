// Operators that fill a tensor from numbers alone.
#include "emulator/ops/operator.h"

namespace npuport::ops {

OPERATOR(aclnnInplaceZero, Out self) { self.zero_(); }
OPERATOR(aclnnInplaceOne, Out self) { self.fill_(1); }
OPERATOR(aclnnInplaceFillScalar, Out self, Scalar value) { self.fill_(value); }
OPERATOR(aclnnInplaceFillTensor, Out self, Moved value) { self.fill_(value.reshape({})); }
OPERATOR(aclnnInplaceFillDiagonal, Out self, Scalar value, bool wrap) {
  self.fill_diagonal_(value, wrap);
}

OPERATOR(aclnnEye, int64_t rows, int64_t columns, Out out) {
  out = at::eye(rows, columns, out.options());
}

// As in PyTorch, these fill an output of any shape that has the right number of elements.

OPERATOR(aclnnArange, Scalar start, Scalar end, Scalar step, Out out) {
  out.store_reshaped(at::arange(start, end, step, out.options()));
}
OPERATOR(aclnnRange, Scalar start, Scalar end, Scalar step, Out out) {
  out.store_reshaped(at::range(start, end, step, out.options()));
}
OPERATOR(aclnnLinspace, Scalar start, Scalar end, int64_t steps, Out out) {
  out.store_reshaped(at::linspace(start, end, steps, out.options()));
}
OPERATOR(aclnnLogSpace, Scalar start, Scalar end, int64_t steps, double base, Out out) {
  out.store_reshaped(at::logspace(start, end, steps, base, out.options()));
}

/// Keeps a stream busy for some cycles. The emulator models no time, so there is nothing to do.
OPERATOR(aclnnSleep, Ints cycles) {}

}  // namespace npuport::ops
