#pragma once

#include <optional>

#include "scan/python/python_file.h"

// What a condition tests for. The evidence is a resolved name, a property of torch's tensors or a
// device's string, reached through the file's data flow. A variable's name is never evidence.

namespace npuport::scan {

enum class Feature {
  npu,
  cuda,
  accelerator,  ///< Either of those, or what a port asks npu_compat in their place.
  library,      ///< Some package that may not be installed.
};

struct Answer {
  bool is_tested = false;     ///< Whether any part of the condition tests for the feature.
  std::optional<bool> value;  ///< The condition's value, where those parts settle it.
};

/// The condition on a host that has the feature.
Answer evaluate_with(const PythonFile& file, Node condition, Feature feature);

/// The condition on a host that lacks it.
Answer evaluate_without(const PythonFile& file, Node condition, Feature feature);

/// Whether the condition is false without CUDA by its own tests, not by flags set elsewhere.
bool needs_cuda_in_itself(const PythonFile& file, Node condition);

/// Whether the file imports or uses anything of an NPU's, a port's runtime modules aside.
bool uses_npu(const PythonFile& file);

}  // namespace npuport::scan
