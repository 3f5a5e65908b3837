#include "chips/version.h"

#include <charconv>
#include <stdexcept>

#include "base/text.h"

namespace npuport::chips {

Version Version::parse(std::string_view text) {
  Version version;
  std::size_t count = 0;
  for (const std::string_view piece : split(text, '.')) {
    if (count == version.numbers.size()) break;
    const auto [rest, error] = std::from_chars(piece.begin(), piece.end(), version.numbers[count]);
    if (error != std::errc{}) break;
    ++count;
    if (rest != piece.end()) break;
  }
  if (count == 0) throw std::invalid_argument(concat({"'", text, "' is not a version"}));
  return version;
}

VersionRange VersionRange::parse(std::string_view text) {
  VersionRange range;
  for (const std::string_view bound : split(text, ',')) {
    if (bound.starts_with(">=")) {
      range.first = Version::parse(bound.substr(2));
    } else if (bound.starts_with('<')) {
      range.end = Version::parse(bound.substr(1));
    } else {
      throw std::invalid_argument(
          concat({"'", text, "' is not a version range, such as '>=2.1,<2.5'"}));
    }
  }
  return range;
}

}  // namespace npuport::chips
