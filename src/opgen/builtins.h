// The operators, functions and methods of a spec's expressions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opgen/value.h"

namespace npuport::opgen {

/// Applies "//", "min" or ".numel", whose first operand is its receiver. New tensors go on the
/// device of `anchor`. Throws BadExpression.
Value apply_builtin(std::string_view name, std::vector<Value> operands, const Value& anchor);

/// The C++ definitions that this code needs before it. The wheel hides upstream's own helpers.
std::string helpers_for(std::string_view cpp);

}  // namespace npuport::opgen
