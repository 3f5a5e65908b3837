#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scan/source.h"

// YAML, INI and .env files. python/npuport/scan reads them, each with its format's own library.

namespace npuport::scan {

struct ConfigValues {
  /// As Setting, with aliases, quotes and defaults resolved.
  struct Entry {
    std::string key;
    std::string value;
    std::string path;
    syntax::Range range;
  };

  std::vector<Entry> entries;
  std::string error;  ///< The first, with its line. Reading goes on after it.
};

/// It may be called on any thread.
using ConfigReader = std::function<ConfigValues(Language, std::string_view text)>;

}  // namespace npuport::scan
