#pragma once

#include <map>
#include <string>
#include <vector>

#include "scan/python/python_file.h"

// How a ported file imports npu_compat and npu_ops. A file works out what it needs while its tree
// is at hand; where the runtime modules lie, and how to reach them, is settled once every file is
// known.

namespace npuport::scan {

/// How a file's own imports show it to be loaded.
struct Loading {
  int relative_level = 0;  ///< The most dots in a relative import.
  std::string
      own_package;  ///< A folder above it that it imports by name, before the runtime modules.
  bool is_script = false;                 ///< Whether it is made to be run.
  std::vector<std::string> import_roots;  ///< Folders in packages that it expects on sys.path.
};

/// What a file needs of the runtime modules.
struct RuntimeNeeds {
  /// An import statement to rewrite: `lead` and then `from HELPER import NAMES` replace `range`.
  struct Rewrite {
    Range range;
    std::string lead;
    std::string runtime_module;
    std::string names;
  };

  Edits removals;  ///< Of imports that the fixes leave unused.
  std::vector<Rewrite> rewrites;
  bool imports_compat = false;  ///< Whether it must start to import npu_compat by name.
  Strings adapters;             ///< The libraries that it takes from npu_ops.

  std::uint32_t offset = 0;  ///< Where new lines go: at a line's end, or at its start.
  bool at_line_start = false;
  std::string_view line_end;
  Strings bound;  ///< Which of os and sys are imported by then.

  bool any() const { return !rewrites.empty() || imports_compat; }
};

RuntimeNeeds find_runtime_needs(const PythonFile& file);
Loading find_loading(const PythonFile& file, const RuntimeNeeds& needs, bool is_script);

struct RuntimeLink {
  std::string folder;  ///< Where the runtime modules must lie.
  Edits rewrites;      ///< Of the file's own import statements.
  Edits header;        ///< The new lines.
};

/// `import_roots` are those of every file of the project.
RuntimeLink link_runtime(std::string_view path, const RuntimeNeeds& needs, const Loading& loading,
                         const Layout& layout, const Strings& import_roots);

}  // namespace npuport::scan
