#include "scan/inventory.h"

#include <algorithm>
#include <map>

#include "scan/libraries.h"

namespace npuport::scan {
namespace {

using Importers = std::map<std::string_view, int>;

constexpr std::size_t most_core_modules = 15;

bool is_aside(std::string_view path) {
  return has_word(folder_of(path), {"test", "tests", "docs"}) ||
         stem_of(path).starts_with("test_") ||
         is_one_of(stem_of(path), {"setup", "conftest", "__init__"});
}

std::string shell_word(std::string_view path) {
  if (path.find_first_of(" \t\n'\"\\$`!&|;<>()[]{}*?#~") == std::string_view::npos)
    return std::string(path);
  std::string word = "'";
  for (const char c : path) word += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return word + "'";
}

std::vector<Inventory::LanguageShare> count_languages(std::span<const FileFacts> files) {
  std::map<Language, Inventory::LanguageShare> shares;
  for (const FileFacts& file : files) {
    if (!file.is_file) continue;
    auto& share = shares[file.language];
    share = {name_of(file.language), share.files + 1, share.lines + file.lines};
  }
  std::vector<Inventory::LanguageShare> result;
  result.reserve(shares.size());
  for (const auto& [language, share] : shares) result.push_back(share);
  return result;
}

std::vector<Inventory::EntryPoint> find_entry_points(std::span<const FileFacts> files,
                                                     const Importers& importers) {
  std::vector<Inventory::EntryPoint> entries;
  for (const FileFacts& file : files) {
    for (const std::string& command : file.commands) {
      entries.push_back({file.path, "console-script", command});
    }
    if (!file.is_file || is_aside(file.path)) continue;
    const Outline& outline = file.outline;
    if (file.language == Language::notebook) {
      entries.push_back({file.path, "notebook", "jupyter execute " + shell_word(file.path)});
    } else if (outline.has_main || (outline.runs_code && !importers.contains(file.path))) {
      entries.push_back({file.path, "script", "python " + shell_word(file.path)});
    } else if (file.launches_python) {
      entries.push_back({file.path, "shell", "bash " + shell_word(file.path)});
    }
  }
  std::ranges::stable_sort(entries, {},
                           [](const auto& entry) { return std::ranges::count(entry.file, '/'); });
  return entries;
}

std::vector<Inventory::Dependency> find_dependencies(std::span<const FileFacts> files,
                                                     const Options& options) {
  struct Entry {
    Inventory::Dependency dependency;
    const chips::Row* library = nullptr;
    const Requirement* declared = nullptr;
  };
  std::map<std::string, Entry> entries;
  const auto entry_for = [&](std::string_view name, const chips::Row* library) -> Entry& {
    Entry& entry = entries[std::string(library ? library->key() : name)];
    entry.library = library;
    return entry;
  };

  for (const FileFacts& file : files) {
    for (const std::string& name : file.outline.libraries) {
      ++entry_for(name, find_package(name, options.target)).dependency.importers;
    }
    for (const Requirement& requirement : file.requirements) {
      Entry& entry = entry_for(requirement.name, find_package(requirement.name, options.target));
      // Of several declarations, the firmest counts, and then the one nearest the root.
      const auto rank = [](const Requirement& r, std::string_view path) {
        return std::pair(r.use, std::ranges::count(path, '/'));
      };
      if (entry.declared &&
          rank(*entry.declared, entry.dependency.declared_in) <= rank(requirement, file.path))
        continue;
      entry.declared = &requirement;
      entry.dependency.declared_in = file.path;
      entry.dependency.version = requirement.version;
    }
  }

  std::vector<Inventory::Dependency> dependencies;
  for (auto& [name, entry] : entries) {
    auto& [dependency, library, declared] = entry;
    const bool is_used = dependency.importers > 0;
    // A conda file lists the whole system, down to libc.
    if (declared && declared->use == Requirement::Use::conda && !is_used && !library) continue;
    dependency.name = name;
    if (library) {
      dependency.verdict = (*library)["verdict"];
      dependency.replacement = (*library)["replacement"];
      dependency.note = note_on(*library, options.lang);
      dependency.source = (*library)["source"];
    }
    dependencies.push_back(std::move(dependency));
  }
  return dependencies;
}

std::vector<Inventory::Module> find_core_modules(std::span<const FileFacts> files,
                                                 const Importers& importers) {
  std::vector<Inventory::Module> modules;
  for (const FileFacts& file : files) {
    if (file.language != Language::python || is_aside(file.path)) continue;
    const auto found = importers.find(file.path);
    const int count = found == importers.end() ? 0 : found->second;
    if (count > 0 || !file.outline.roles.empty())
      modules.push_back({file.path, file.lines, file.outline, count});
  }
  // Core is what much depends on, what does much, and what is long.
  std::ranges::stable_sort(modules, std::greater(), [](const Inventory::Module& module) {
    return (1.0 + module.importers) * (1.0 + module.outline.roles.size()) * module.lines;
  });
  modules.resize(std::min(modules.size(), most_core_modules));
  return modules;
}

}  // namespace

Inventory take_inventory(std::span<const FileFacts> files, const Options& options) {
  Importers importers;
  std::vector<std::string_view> configs;
  for (const FileFacts& file : files) {
    for (const std::string& imported : file.outline.own_files) ++importers[imported];
    const bool holds_settings =
        file.language >= Language::yaml && file.language <= Language::dockerfile;
    const bool is_data = file.language == Language::json &&
                         !has_word(file.path, {"config", "configs", "conf", "settings"});
    if (holds_settings && !is_data && !file.path.starts_with('.')) configs.push_back(file.path);
  }
  return {count_languages(files), find_entry_points(files, importers), std::move(configs),
          find_dependencies(files, options), find_core_modules(files, importers)};
}

}  // namespace npuport::scan
