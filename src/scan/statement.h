#pragma once

#include <string>
#include <string_view>

#include "syntax/tree.h"

namespace npuport::scan {

struct Statement {
  int line;
  int end_line;
  std::string text;  ///< Its whole lines.
};

/// The Python statement that holds `line`, or that line alone if none does. Of a compound statement
/// it is what precedes the body. Stored baselines hold digests of this text.
Statement statement_at(const syntax::Grammar& python, std::string_view source, int line);

}  // namespace npuport::scan
