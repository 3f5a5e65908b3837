#include "syntax/lines.h"

#include <algorithm>

namespace npuport::syntax {

Lines::Lines(std::string_view text) : text_(text), starts_{0} {
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    starts_.push_back(at + 1);
  }
}

int Lines::count() const { return starts_.size() - (starts_.back() == text_.size() ? 1 : 0); }

int Lines::line_of(std::uint32_t offset) const {
  return std::upper_bound(starts_.begin(), starts_.end(), offset) - starts_.begin();
}

int Lines::last_line_of(Range range) const {
  return line_of(range.size() > 0 ? range.end - 1 : range.end);
}

Range Lines::line(int number) const {
  const std::uint32_t begin = starts_[number - 1];
  std::uint32_t end = number < std::ssize(starts_) ? starts_[number] - 1 : text_.size();
  if (end > begin && text_[end - 1] == '\r') --end;
  return {begin, end};
}

Range Lines::around(Range range) const {
  return {line(line_of(range.begin)).begin, line(last_line_of(range)).end};
}

std::string_view Lines::indent_at(std::uint32_t offset) const {
  const std::string_view text = line(line_of(offset)).in(text_);
  return text.substr(0, text.find_first_not_of(" \t"));
}

bool Lines::starts_line(std::uint32_t offset) const {
  return line(line_of(offset)).begin + indent_at(offset).size() >= offset;
}

std::string_view Lines::line_end() const {
  return text_.substr(line(1).end).starts_with("\r\n") ? "\r\n" : "\n";
}

}  // namespace npuport::syntax
