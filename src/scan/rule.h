#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/registry.h"

namespace npuport::scan {

class ConfigFile;
class CppFile;
class File;
class PythonFile;

/// What a finding means for the port.
enum class Verdict {
  open,     ///< It stops the port, and a person must fix it.
  adapted,  ///< It would stop the port, and is rewritten.
  advice,   ///< It stops nothing.
  guarded,  ///< The project already keeps it from other devices.
  broken,   ///< It fails on any device.
};

/// A rule is its documentation, and a check for each kind of file that it reads.
struct Rule {
  std::string_view name;
  Category category;
  Impact impact;
  double effort;  ///< Person-days to fix one finding by hand; a rough guide.
  /// Its findings' verdict, unless one is rewritten or guarded, or names its own.
  Verdict verdict = Verdict::open;

  Text title;
  Text problem;
  Text steps;  ///< One to a line.
  /// The message where a run or a graph finds the same, and sets the field `case` to "observed".
  Text observed;

  /// An example, and its port less the import of npu_compat. The tests hold the rule to both.
  std::string_view before;
  std::string_view after;
  std::string_view example_file = "main.py";
  std::string_view example_chip = "a2";

  void (*python)(PythonFile&) = nullptr;
  void (*config)(ConfigFile&) = nullptr;
  void (*cpp)(CppFile&) = nullptr;
  void (*any)(File&) = nullptr;
};

/// In the order in which they run. Text that one rule replaces is hidden from the later ones.
std::span<const Rule* const> all_rules();

Severity severity_of(Verdict verdict);

/// The rules as the registry holds them.
std::vector<RuleInfo> registry_entries();

}  // namespace npuport::scan
