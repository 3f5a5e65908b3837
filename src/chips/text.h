#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace npuport::chips {

/// The pieces of `text` between separators, empty ones included. An empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The pieces, end to end.
std::string concat(std::initializer_list<std::string_view> pieces);

}  // namespace npuport::chips
