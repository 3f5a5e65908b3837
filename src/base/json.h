#pragma once

#include <string>
#include <string_view>

namespace npuport {

/// `text` as a JSON string, quotes included. Bytes beyond ASCII pass unchanged.
std::string json_string(std::string_view text);

}  // namespace npuport
