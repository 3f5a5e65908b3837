#pragma once

#include <string>
#include <vector>

#include "scan/python/python_file.h"

namespace npuport::scan {

/// What the inventory keeps of a Python file.
struct Outline {
  std::string summary;
  std::vector<std::string> roles;
  std::vector<std::string> classes;
  std::vector<std::string> functions;

  Strings libraries;       ///< The third-party packages that it imports.
  Strings own_files;       ///< The project's files that it imports.
  bool has_main = false;   ///< Whether it tests __name__, or parses arguments as it loads.
  bool runs_code = false;  ///< Whether it does more than define things.
};

Outline outline_of(const PythonFile& file);

/// The modules that the file compiles with nvcc, as a setup.py does.
Strings extensions_built_by(const PythonFile& file);

/// The commands that a call of setuptools' setup() installs.
std::vector<std::string> commands_of_setup(const PythonFile& file);

}  // namespace npuport::scan
