#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Each row's `count` experts of most merit, within its best groups. A group is as good as its best
/// expert, or its best two.
at::Tensor chosen_experts(In merit, int64_t count, int64_t groups, int64_t groups_kept,
                          bool by_best_two);

}  // namespace npuport::ops
