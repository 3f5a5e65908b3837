// The limits that an API doc states of one argument. What is in doubt is no limit.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace npuport::aclnn_doc {

struct Limits {
  std::vector<std::string> dtypes;  ///< Over all chips, by the names of chips::Dtype.
  std::vector<int> ranks;
  std::int64_t last_axis_max = 0;
  std::int64_t last_axis_step = 0;
  std::vector<std::string> choices;  ///< Of a string.
  /// Sentences that seem to set a limit, and that only a person can read.
  std::vector<std::string> unread;
};

/// From the cells of the argument's row. `prose` is its description and its notes on use.
Limits read_limits(std::string_view dtypes, std::string_view ranks, std::string_view prose);

/// "float16" for "FLOAT16", "FP16" or "DT_FLOAT16". Empty for a word that is no dtype.
std::string_view dtype_named(std::string_view word);

}  // namespace npuport::aclnn_doc
