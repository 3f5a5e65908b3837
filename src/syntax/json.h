#pragma once

#include <string>
#include <string_view>

namespace npuport::syntax {

/// JSON with zeros in the place of what Python writes and tree-sitter's grammar lacks: the sign in
/// 1e+20, NaN and Infinity. Every byte keeps its place, but read strings from the original: their
/// escaped line ends are overwritten, for speed.
std::string with_plain_numbers(std::string_view json);

}  // namespace npuport::syntax
