// The limits that relate a call's arguments to each other (data/operators/conditions.tsv).
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/diagnostic.h"
#include "chips/chip.h"
#include "chips/expression.h"

namespace npuport::chips {

struct BrokenCondition {
  Diagnostic finding;
  std::int32_t status;  ///< The chip's error code. With 0 it raises nothing, and is wrong.
};

/// The first of the operator's conditions that the call breaks on this chip.
std::optional<BrokenCondition> broken_condition(std::string_view name, const Chip& chip,
                                                const ArgumentLookup& arguments);

}  // namespace npuport::chips
