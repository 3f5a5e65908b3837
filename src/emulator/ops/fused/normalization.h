#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Over the last axes, as many as `gamma` has. Gives the result and 1 / rms, both in float32.
std::tuple<at::Tensor, at::Tensor> rms_norm(In x, In gamma, double epsilon);

}  // namespace npuport::ops
