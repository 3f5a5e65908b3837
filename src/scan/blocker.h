#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "scan/file.h"

namespace npuport::scan {

/// What one rule found in one statement.
struct Blocker {
  Diagnostic finding;  ///< Its fields are `api`, `replacement` and `note`, as in Report.
  const Rule* rule;
  Verdict verdict;
  std::string before;
  std::string after;
  bool may_change_results = false;
};

/// Merges the matches of each rule and statement, and shows their lines of `source` before and
/// after `edits`.
std::vector<Blocker> describe(Source source, std::span<const Match> matches, Edits edits);

}  // namespace npuport::scan
