// What becomes of an ATen operator on an NPU, answered without torch (data/operators/aten.tsv).
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chips/limits.h"

namespace npuport::chips {

struct Support {
  /// "accepted", "refused", "cpu-fallback" or "unknown".
  std::string_view verdict;
  /// The aclnn operators that torch_npu may launch for it.
  std::vector<std::string_view> kernels;
  /// What a run would find, with no location.
  std::optional<Diagnostic> diagnostic;
};

/// `name` is "add.Tensor", with or without "aten." or "aten::", and ".default" is optional.
/// The inputs' positions are those of its schema. A call is rejected only if every kernel that
/// torch_npu might choose gets the offending tensor as it is, and rejects it. It is accepted if
/// none rejects it, and one with known limits gets all of its tensors as they are.
Support aten_support(std::string_view name, std::span<const Input> inputs, const Target& target);

}  // namespace npuport::chips
