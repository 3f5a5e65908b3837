#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace npuport::syntax {

/// The bytes of a text from `begin` up to, but not including, `end`.
struct Range {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  /// Where `piece`, which must be a view into `text`, lies in it.
  static Range of(std::string_view piece, std::string_view text) {
    const auto begin = static_cast<std::uint32_t>(piece.data() - text.data());
    return {begin, begin + static_cast<std::uint32_t>(piece.size())};
  }

  std::uint32_t size() const { return end - begin; }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  std::string_view in(std::string_view text) const { return text.substr(begin, size()); }

  auto operator<=>(const Range&) const = default;
};

}  // namespace npuport::syntax
