// Operators that only move elements.
#include "emulator/ops/legacy/node.h"

namespace npuport::ops::legacy {

/// With an output in another format than its input's, this is the format cast.
LEGACY(Identity) { op.give(op[0]); }
LEGACY(TransData) {
  op.implied({"src_format", "dst_format"});
  op.give(op[0]);
}

}  // namespace npuport::ops::legacy
