// Every rule that npuport can name. Those of a run, of a port's files and of `op check` are defined
// in base/rules/. The scan's are defined beside their checks, and added when the scan is loaded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/message.h"

namespace npuport {

/// What makes a rule's diagnostics. A graph makes those of a run and of the scan.
enum class RuleSource { scan, run, port, op_check };

/// The report's seven classes of blocker.
enum class Category {
  operators,
  weights,
  performance,
  memory,
  boundary,
  concurrency,
  configuration
};

enum class Impact { high, medium, low };

struct RuleInfo {
  std::string_view name;
  Severity severity = Severity::blocker;
  bool is_rejection = false;  ///< Whether the chip raises an error for it.
  Category category = Category::operators;
  Impact impact = Impact::high;
  double effort = 0.25;  ///< Person-days to fix one by hand; a rough guide.

  Text title;
  Text problem;
  /// A template (base/message.h). Beside a diagnostic's fields it has `file` and `problem`.
  Text message = {"{problem}", "{problem}"};
  std::vector<Phrase> phrases;
  Text steps;  ///< The remedy, a step to a line. "{file}" is the diagnostic's file.

  /// An example and its port, where the rule has them.
  std::string_view before;
  std::string_view after;
  std::string_view example_file;
  std::string_view example_chip;

  RuleSource source = RuleSource::scan;  ///< Set by the registry.

  std::vector<std::string> steps_for(std::string_view file, Lang lang) const;
};

/// Throws std::invalid_argument for a name that is taken. No other thread may be reading rules.
void register_rules(RuleSource source, std::vector<RuleInfo> rules);

/// Throws std::invalid_argument for an unknown name.
const RuleInfo& find_rule(std::string_view name);

/// By name.
std::vector<const RuleInfo*> registered_rules();

}  // namespace npuport
