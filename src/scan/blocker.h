#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/finding.h"
#include "scan/file.h"

namespace npuport::scan {

/// What one rule found in one statement.
struct Blocker {
  Finding finding;
  const Rule* rule;
  Verdict verdict;
  std::string api;
  std::string replacement;
  std::string before;
  std::string after;
  bool may_change_results = false;
};

/// Merges the matches of each rule and statement, and shows their lines of `source` before and
/// after `edits`.
std::vector<Blocker> describe(Source source, std::span<const Match> matches, Edits edits,
                              Lang lang);

}  // namespace npuport::scan
