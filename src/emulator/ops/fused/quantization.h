// What the quantised operators share.
#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Rounds half to even and saturates, for an integer dtype. Any other gets the values as they are.
at::Tensor rounded_to(In values, Dtype dtype);

}  // namespace npuport::ops
