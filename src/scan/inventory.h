#pragma once

#include <span>
#include <string>
#include <vector>

#include "scan/file.h"
#include "scan/python/outline.h"

namespace npuport::scan {

/// What the inventory keeps of any file.
struct FileFacts {
  std::string_view path;
  Language language = Language::other;
  int lines = 0;
  Outline outline;
  std::vector<Requirement> requirements;
  std::vector<std::string> commands;  ///< Those that installing it provides.
  bool launches_python = false;
  bool is_file = true;  ///< Or else it is further code in the notebook at `path`.
};

struct Inventory {
  struct LanguageShare {
    std::string_view name;
    int files = 0;
    int lines = 0;
  };
  struct EntryPoint {
    std::string_view file;
    std::string_view kind;  ///< "script", "console-script", "shell" or "notebook".
    std::string command;
  };
  struct Dependency {
    std::string name;
    std::string version;           ///< The project's own specifier, such as ">=2.1".
    std::string_view declared_in;  ///< Empty where it is only imported.
    int importers = 0;
    /// Or "works", "adapted", "replace", "partial" or "cuda-only".
    std::string_view verdict = "unknown";
    std::string_view replacement;
    std::string note;
    std::string_view source;
  };
  struct Module {
    std::string_view file;
    int lines = 0;
    Outline outline;
    int importers = 0;
  };

  std::vector<LanguageShare> languages;
  std::vector<EntryPoint> entry_points;
  std::vector<std::string_view> configs;
  std::vector<Dependency> dependencies;
  std::vector<Module> modules;
};

Inventory take_inventory(std::span<const FileFacts> files, const Options& options);

}  // namespace npuport::scan
