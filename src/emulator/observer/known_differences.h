// The calls for which torch_npu itself gives another result than torch does, and raises nothing.
#pragma once

#include <ATen/core/ivalue.h>

#include <string_view>

namespace npuport::observer {

using Values = c10::ArrayRef<const c10::IValue>;

struct KnownDifference {
  std::string_view name;  ///< The operator's, without its overload.
  /// Asked before a call on an NPU. It `is_direct` if the program made it, not another operator.
  bool (*may_apply)(Values inputs, bool is_direct);
  /// Asked after it. If it is null, the finding is made before the call, which may not return.
  bool (*did_apply)(Values outputs);
  std::string_view rule;
  std::string_view phrase;  ///< Which of the rule's phrases tells of it (base/rules/run.cpp).
};

/// The first of the operator's that may apply to this call, or null.
const KnownDifference* find_known_difference(std::string_view name, Values inputs, bool is_direct);

}  // namespace npuport::observer
