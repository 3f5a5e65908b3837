#pragma once

#include <vector>

#include "opgen/expression.h"
#include "opgen/plan.h"

namespace npuport::opgen {

/// A check for each limit that the page sets on `argument`, which gets `parameter` unchanged.
std::vector<Check> page_checks(const Argument& argument, const Parameter& parameter,
                               const Context& context, const std::string& page);

}  // namespace npuport::opgen
