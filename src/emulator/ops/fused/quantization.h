// What the quantised operators share.
#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Rounds half to even and saturates, for an integer dtype. Any other gets the values as they are.
at::Tensor rounded_to(In values, Dtype dtype);

/// A scale as float32. One of 64 bits, as npu_trans_quant_param packs it, has that in its low half.
at::Tensor unpacked_scale(In scale);

}  // namespace npuport::ops
