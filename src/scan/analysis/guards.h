#pragma once

#include <string_view>

#include "syntax/tree.h"

// The ways in which a project keeps CUDA code from other devices.

namespace npuport::scan {

using syntax::Node;

/// Whether the text speaks of NPUs in its own words, those of a port's runtime modules aside.
bool mentions_npu(std::string_view text);

/// Whether `node` is the CUDA side of a choice that has an NPU side.
bool has_npu_alternative(Node node);

/// Whether the program goes on without this import: a handler swallows its failure, or a condition
/// asks first whether the library is there.
bool is_optional_import(Node statement);

/// Whether `node` lies in the true side of an `if` that asks for CUDA, or for an accelerator.
bool is_behind_device_test(Node node);

/// Whether the program stops unless `test` holds: in an assert, or in an `if` that only raises.
bool is_demand(Node test);

}  // namespace npuport::scan
