#pragma once

#include <vector>

#include "scan/python/python_file.h"

// What kind of value an expression has. Where the file does not show it, a name may suggest it.

namespace npuport::scan {

/// The arguments of the call that torch reads as a device.
std::vector<Node> device_arguments(const Call& call);

/// Whether `node` is named as parsed options or a config are: `args`, `self.cfg.model`.
bool is_settings_object(Node node);

/// Whether the file shows that `node` is what an argparse parser returned.
bool is_parsed_options(const PythonFile& file, Node node);

/// Whether it shows that `node` only holds fields: options, a namespace, or a plain class's
/// instance.
bool is_record(const PythonFile& file, Node node);

/// Whether the file shows that `node` is a tensor: torch made it, or an annotation says so.
bool is_tensor(const PythonFile& file, Node node);

/// Whether `node` is, or may be, a device or a device's type.
bool may_be_device(const PythonFile& file, Node node);

/// Whether `node` may be a bare number that means a device.
bool may_be_device_index(const PythonFile& file, Node node);

/// Whether the call moves its receiver to a device, or makes a tensor there.
bool targets_accelerator(const PythonFile& file, const Call& call);

/// Whether the call gives a dtype of its own, so that its input's does not matter.
bool sets_dtype(const PythonFile& file, const Call& call);

/// Whether the call names float64, as a dtype or by `.double()`.
bool makes_float64(const PythonFile& file, const Call& call);

/// Follows a tensor back through its methods, slices and arithmetic, asking `judge` of each call on
/// the way. The first answer on a path ends it, and one yes is enough.
bool trace_tensor(const PythonFile& file, Node node,
                  const std::function<std::optional<bool>(const Call&)>& judge);

bool is_float64_tensor(const PythonFile& file, Node node);
bool is_complex_tensor(const PythonFile& file, Node node);

}  // namespace npuport::scan
