#include "scan/requirement.h"

#include <algorithm>

#include "base/text.h"

namespace npuport::scan {

std::vector<Requirement> Environment::requirements_in(std::string_view path,
                                                      std::string_view text) const {
  const auto found = requirements.find(path);
  if (found == requirements.end()) return {};
  const syntax::Lines lines(text);
  std::vector<Requirement> placed;
  for (const auto& [number, requirement] : found->second) {
    std::string_view words = trim(lines.line(std::min(number, lines.count())).in(text));
    if (const std::size_t at = words.find(requirement.line); at != std::string_view::npos)
      words = words.substr(at, requirement.line.size());
    placed.emplace_back(requirement).range = syntax::Range::of(words, text);
  }
  return placed;
}

}  // namespace npuport::scan
