#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace npuport {

/// "a, b or c", where `conjunction` is "or".
std::string enumerate(std::span<const std::string> items, std::string_view conjunction);

/// "(2, 3)".
std::string shape_text(std::span<const std::int64_t> sizes);

}  // namespace npuport
