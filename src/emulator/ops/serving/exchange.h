#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Sends each rank its part, and gives the part that each sent here. Parts may differ in their
/// number of rows, and in nothing else.
std::vector<at::Tensor> exchanged(Group group, at::TensorList parts);

/// Every rank's `own`, stacked along a new first axis.
at::Tensor stacked_over(Group group, In own);

}  // namespace npuport::ops
