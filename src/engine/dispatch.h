#pragma once

#include <ATen/core/ivalue.h>

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

namespace npuport::engine {

using NamedArguments = std::initializer_list<std::pair<std::string_view, c10::IValue>>;

/// Calls an operator that we do not link to, such as "npu::npu_swiglu". Arguments left out take
/// their defaults, so that those which a later release adds break nothing.
std::vector<c10::IValue> call_operator(const char* name, NamedArguments arguments);

}  // namespace npuport::engine
