#pragma once

#include "emulator/ops/core/call.h"

namespace npuport::ops {

/// Refuses, through runtime::refuse, a call that the chip refuses. It is asked before every launch.
void check_limits(const Call& call);

}  // namespace npuport::ops
