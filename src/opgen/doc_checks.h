#pragma once

#include <vector>

#include "opgen/expression.h"
#include "opgen/plan.h"

namespace npuport::opgen {

/// A check for each limit that the API doc sets on `argument`, which gets `parameter` unchanged.
std::vector<Check> doc_checks(const Argument& argument, const Parameter& parameter,
                              const Context& context, const std::string& api_doc);

}  // namespace npuport::opgen
