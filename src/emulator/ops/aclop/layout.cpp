// Operators that only move elements.
#include "emulator/ops/aclop/node.h"

namespace npuport::ops::aclop {

/// With an output in another format than its input's, this is the format cast.
LEGACY(Identity) { op.give(op[0]); }
LEGACY(TransData) {
  op.implied({"src_format", "dst_format"});
  op.give(op[0]);
}

LEGACY(Cast) {
  op.implied({"dst_type"});
  op.give(op[0]);
}

LEGACY(ConcatD) {
  op.implied({"N"});
  op.give(at::cat(op.inputs(), op.integer("concat_dim")));
}

LEGACY(Transpose) { op.give(op[0].permute(op.ints(1))); }

LEGACY(ConfusionTransposeD) {
  const Ints order = op.list("perm"), shape = op.list("shape");
  op.give(op.flag("transpose_first") ? op[0].permute(order).reshape(shape)
                                     : op[0].reshape(shape).permute(order));
}

}  // namespace npuport::ops::aclop
