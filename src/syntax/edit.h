#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/range.h"

namespace npuport::syntax {

/// New text for one range. An empty range is an insertion.
struct Edit {
  Range range;
  std::string text;
  /// Orders the insertions at one place, lowest first, so that wrappers nest.
  std::int64_t order = 0;
};
using Edits = std::vector<Edit>;

Edits replace(Range range, std::string_view text);
Edits insert(std::uint32_t offset, std::string_view text);
/// Puts text on both sides of `range`. Other edits may lie inside it.
Edits wrap(Range range, std::string_view before, std::string_view after);
Edits operator+(Edits first, const Edits& second);

struct Rewritten {
  std::string text;
  std::vector<int> original_lines;  ///< For each line of `text`, where it started in the original.
};

/// `text` with the edits made, and every other byte as it was.
/// Throws std::invalid_argument if two edits overlap, or one lies outside the text.
Rewritten apply(std::string_view text, std::span<const Edit> edits);

}  // namespace npuport::syntax
