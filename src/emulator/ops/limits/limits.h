#pragma once

#include "emulator/ops/core/call.h"

namespace npuport::ops {

/// Rejects, through runtime::reject, a call that the chip rejects. It is asked before every launch.
void check_limits(const Call& call);

}  // namespace npuport::ops
