// The limits that relate a call's arguments to each other (data/operators/conditions.tsv).
#pragma once

#include <string_view>
#include <vector>

#include "chips/condition.h"
#include "emulator/ops/core/descriptors.h"

namespace npuport::ops {

chips::ArgumentValue value_of(const TensorDescriptor& tensor);

/// Rejects, through runtime::reject, a call that breaks one of the operator's conditions.
void check_conditions(std::string_view name, const chips::ArgumentLookup& arguments);

}  // namespace npuport::ops
