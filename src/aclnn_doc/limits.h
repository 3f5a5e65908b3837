// The limits that an API doc states of one argument. What is in doubt is no limit.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npuport::aclnn_doc {

struct Limits {
  std::vector<std::string> dtypes;  ///< Over all chips, by the names of chips::Dtype.
  std::vector<int> ranks;
  std::int64_t last_axis_max = 0;
  std::int64_t last_axis_step = 0;
  std::vector<std::string> choices;  ///< Of a string.
  /// Whatever else its row may limit, for a person to read.
  std::vector<std::string> unread;
};

struct Row;

Limits read_limits(const Row& row);

}  // namespace npuport::aclnn_doc
