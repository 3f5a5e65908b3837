#pragma once

#include "scan/python/python_file.h"

// The ways in which a project keeps CUDA code from other devices.

namespace npuport::scan {

/// Whether `node` is the CUDA side of a choice that has an NPU side.
bool has_npu_alternative(const PythonFile& file, Node node);

/// Whether the program goes on without this import: a handler swallows its failure, or a condition
/// asks first whether the library is there.
bool is_optional_import(const PythonFile& file, Node statement);

/// Whether `node` lies in the true side of an `if` that is false without an accelerator.
bool is_behind_device_test(const PythonFile& file, Node node);

/// Whether a branch around `node` is chosen by asking the device what it can do.
bool is_behind_capability_test(const PythonFile& file, Node node);

/// Whether the program stops unless `test` holds: in an assert, or in an `if` that only raises.
bool is_demand(Node test);

}  // namespace npuport::scan
