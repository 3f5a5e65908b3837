#pragma once

#include <string>
#include <string_view>

namespace npuport::syntax {

/// JSON with zeros in the place of what Python writes and tree-sitter's grammar lacks: the sign in
/// 1e+20, NaN and Infinity. Every other byte, and every string, stays where and as it was.
std::string with_plain_numbers(std::string_view json);

}  // namespace npuport::syntax
