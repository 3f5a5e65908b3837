#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// (weight + offset) * scale, with each step rounded to `dtype`, and given in float32.
at::Tensor dequantised(In weight, In scale, MaybeIn offset, Dtype dtype);

/// x @ weight, exact for integers. An integer bias is added before the scales, and any other after.
at::Tensor scaled_product(In x, In weight, MaybeIn bias, MaybeIn scale, MaybeIn row_scale);

}  // namespace npuport::ops
