#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// The two halves of an axis, in float32.
std::pair<at::Tensor, at::Tensor> halves(In x, int64_t dim = -1);

/// silu(one half) * the other half, in float32.
at::Tensor swiglu(In x, bool activate_left = true, int64_t dim = -1);

/// x * sigmoid(1.702 x), in float32.
at::Tensor fast_gelu(In x);

}  // namespace npuport::ops
