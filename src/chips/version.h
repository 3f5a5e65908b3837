#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string_view>

namespace npuport::chips {

/// A release of torch or CANN: major, minor and patch numbers.
struct Version {
  std::array<int, 3> numbers{};

  /// Reads the leading numbers, so "2.13.0+cpu" is 2.13.0 and "8.2.RC1" is 8.2.0.
  /// Throws std::invalid_argument where there is none.
  static Version parse(std::string_view text);

  auto operator<=>(const Version&) const = default;
};

/// The releases from `first` up to, but not including, `end`.
struct VersionRange {
  Version first;
  std::optional<Version> end;

  /// Reads ">=2.1", "<2.5", ">=2.1,<2.5", or "" for every release.
  /// Throws std::invalid_argument on anything else.
  static VersionRange parse(std::string_view text);

  bool contains(const Version& version) const {
    return first <= version && (!end || version < *end);
  }
};

}  // namespace npuport::chips
