#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scan/source.h"

namespace npuport::scan {

using Strings = std::set<std::string, std::less<>>;

std::string join_path(std::string_view folder, std::string_view name);

/// The project's folders, as Python's imports see them.
class Layout {
 public:
  explicit Layout(std::span<const Source> sources);

  bool has_file(std::string_view path) const { return files_.contains(path); }
  /// Whether the folder has an __init__.py. The root never counts: its name is not ours to know.
  bool is_package(std::string_view folder) const;
  /// The outermost package that `folder` lies in, or "" if there is none.
  std::string_view top_package(std::string_view folder) const;
  /// Whether `folder` holds NAME.py, or a folder NAME with Python in it.
  bool holds_module(std::string_view folder, std::string_view name) const;

  /// Whether `import NAME` in the file `importer` finds the project's own code.
  bool is_own_module(std::string_view name, std::string_view importer) const;
  /// Whether a module or folder of this name is anywhere, for sys.path to be pointed at.
  bool has_module_named(std::string_view name) const { return names_.contains(name); }
  std::vector<std::string_view> folders_holding(std::string_view name) const;
  /// The file that the dotted `name` is or lies in, or "". Leading dots make it relative.
  std::string file_of(std::string_view name, std::string_view importer) const;

  /// Whether the path names CUDA, and the same path with NPU in its place exists too.
  bool has_npu_sibling(std::string_view path) const;

 private:
  Strings files_;
  Strings modules_;  // Python files without ".py", and the folders above them.
  std::multimap<std::string_view, std::string_view> names_;  // From each one's name to its folder.
  Strings top_packages_;
};

}  // namespace npuport::scan
