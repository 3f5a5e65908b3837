#pragma once

#include <vector>

#include "scan/python/python_file.h"

namespace npuport::scan {

/// A string that means a CUDA device, as opposed to one that only spells "cuda".
struct DeviceString {
  enum class Use {
    value,  ///< It says where something is to go.
    test,   ///< A device is compared with it.
  };

  Node string;
  Node expression;  ///< With what completes it, as in `"cuda:%d" % rank`.
  Use use;
};

std::vector<DeviceString> find_device_strings(const PythonFile& file);

/// Whether the string goes into a message, a path or a look-up by name.
bool is_mere_text(const PythonFile& file, Node string);

}  // namespace npuport::scan
