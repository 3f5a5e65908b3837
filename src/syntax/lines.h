#pragma once

#include <string_view>
#include <vector>

#include "syntax/range.h"

namespace npuport::syntax {

/// Where the lines of a text start. Lines count from 1. The text must outlive this.
class Lines {
 public:
  explicit Lines(std::string_view text);

  int count() const;
  int line_of(std::uint32_t offset) const;
  /// The line that holds the last byte of `range`.
  int last_line_of(Range range) const;

  /// One line, without its line end.
  Range line(int number) const;
  /// The whole lines that `range` touches, without the last one's line end.
  Range around(Range range) const;
  /// The blanks that start the line of `offset`.
  std::string_view indent_at(std::uint32_t offset) const;
  /// Whether only blanks precede `offset` on its line.
  bool starts_line(std::uint32_t offset) const;
  /// "\r\n" if the first line ends so, and "\n" otherwise.
  std::string_view line_end() const;

 private:
  std::string_view text_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace npuport::syntax
