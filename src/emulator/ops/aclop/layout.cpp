// Operators that only move elements.
#include "emulator/ops/aclop/node.h"

namespace npuport::ops::aclop {

/// With an output in another format than its input's, this is the format cast.
ACLOP(Identity) { op.give(op[0]); }
ACLOP(TransData) {
  op.implied({"src_format", "dst_format"});
  op.give(op[0]);
}

ACLOP(Cast) {
  op.implied({"dst_type"});
  op.give(op[0]);
}

ACLOP(ConcatD) {
  op.implied({"N"});
  op.give(at::cat(op.inputs(), op.integer("concat_dim")));
}

ACLOP(Transpose) { op.give(op[0].permute(op.ints(1))); }

ACLOP(ConfusionTransposeD) {
  const Ints order = op.list("perm"), shape = op.list("shape");
  op.give(op.flag("transpose_first") ? op[0].permute(order).reshape(shape)
                                     : op[0].reshape(shape).permute(order));
}

}  // namespace npuport::ops::aclop
