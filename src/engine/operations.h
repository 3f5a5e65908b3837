// Single steps of a model, for OperationTorch.
#pragma once

#include <functional>
#include <string>

#include "engine/parameters.h"
#include "engine/shapes.h"

namespace npuport::engine {

using Operation = std::function<Tensors(const Tensors& inputs)>;
using OperationFactory = Operation (*)(Parameters&);

/// Throws, with the names that there are, if there is no such operation.
OperationFactory find_operation(const std::string& name);

}  // namespace npuport::engine
