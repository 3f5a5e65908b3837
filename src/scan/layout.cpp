#include "scan/layout.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace npuport::scan {

std::string join_path(std::string_view folder, std::string_view name) {
  return concat({folder, folder.empty() || name.empty() ? "" : "/", name});
}

Layout::Layout(std::span<const Source> sources) {
  for (const Source& source : sources) {
    files_.emplace(source.path);
    if (!source.path.ends_with(".py")) continue;
    for (auto path = before_last(source.path, '.'); !path.empty(); path = folder_of(path)) {
      if (!modules_.emplace(path).second) break;
      names_.emplace(after_last(path, '/'), folder_of(path));
    }
  }
  for (const std::string& module : modules_) {
    if (top_package(module) == module) top_packages_.insert(module);
  }
}

bool Layout::is_package(std::string_view folder) const {
  return !folder.empty() && has_file(join_path(folder, "__init__.py"));
}

std::string_view Layout::top_package(std::string_view folder) const {
  std::string_view top;
  for (; !folder.empty(); folder = folder_of(folder)) {
    if (is_package(folder)) top = folder;
  }
  return top;
}

bool Layout::holds_module(std::string_view folder, std::string_view name) const {
  return modules_.contains(join_path(folder, name));
}

bool Layout::is_own_module(std::string_view name, std::string_view importer) const {
  if (!has_module_named(name)) return false;
  // A folder inside a package is not on the path: pkg/triton.py does not hide triton from pkg.
  for (std::string_view folder = folder_of(importer); !folder.empty(); folder = folder_of(folder)) {
    if (top_package(folder).empty() && has_file(join_path(folder, concat({name, ".py"})))) {
      return true;
    }
  }
  if (holds_module("", name) || holds_module("src", name)) return true;
  // A deeper package may be put on the path, but not in the place of torch: that is a backend.
  return name != "torch" && std::ranges::any_of(top_packages_, [&](std::string_view package) {
           return after_last(package, '/') == name;
         });
}

std::vector<std::string_view> Layout::folders_holding(std::string_view name) const {
  std::vector<std::string_view> folders;
  for (auto [entry, end] = names_.equal_range(name); entry != end; ++entry) {
    folders.push_back(entry->second);
  }
  return folders;
}

std::string Layout::file_of(std::string_view name, std::string_view importer) const {
  const std::size_t level = std::min(name.find_first_not_of('.'), name.size());
  std::string path(name.substr(level));
  std::ranges::replace(path, '.', '/');

  std::vector<std::string_view> roots = {folder_of(importer)};
  for (std::size_t up = 1; up < level; ++up) roots[0] = folder_of(roots[0]);
  if (level == 0) {
    if (!has_module_named(before_first(name, '.'))) return {};
    while (!roots.back().empty()) roots.push_back(folder_of(roots.back()));
    roots.emplace_back("src");
  }
  const std::string_view first = before_first(path, '/');
  std::erase_if(roots, [&](std::string_view root) { return !holds_module(root, first); });
  for (std::string_view part = path; !part.empty(); part = folder_of(part)) {
    for (const std::string_view root : roots) {
      for (const std::string_view ending : {".py", "/__init__.py"}) {
        std::string file = concat({join_path(root, part), ending});
        if (has_file(file)) return file;
      }
    }
  }
  return {};
}

bool Layout::has_npu_sibling(std::string_view path) const {
  for (const std::string_view word : {"cuda", "gpu", "nccl"}) {
    const std::size_t at = path.rfind(word);
    if (at == std::string_view::npos) continue;
    for (const std::string_view npu : {"npu", "ascend", "hccl"}) {
      if (has_file(concat({path.substr(0, at), npu, path.substr(at + word.size())}))) return true;
    }
  }
  return false;
}

}  // namespace npuport::scan
