#include "scan/rule.h"

namespace npuport::scan {

Severity severity_of(Verdict verdict) {
  return verdict == Verdict::open || verdict == Verdict::adapted ? Severity::blocker
                                                                 : Severity::advice;
}

std::vector<RuleInfo> registry_entries() {
  constexpr std::string_view message = "{?{@case}|{problem}{? {note}}}";
  constexpr std::string_view guarded = "{api}: {note}";
  std::vector<RuleInfo> entries;
  entries.reserve(all_rules().size());
  for (const Rule* rule : all_rules()) {
    entries.push_back(
        {.name = rule->name,
         .severity = severity_of(rule->verdict),
         .category = rule->category,
         .impact = rule->impact,
         .effort = rule->effort,
         .title = rule->title,
         .problem = rule->problem,
         .message = {message, message},
         .phrases = {{.name = "guarded", .text = {guarded, guarded}, .needs_remedy = false},
                     {.name = "observed", .text = rule->observed}},
         .steps = rule->steps,
         .before = rule->before,
         .after = rule->after,
         .example_file = rule->example_file,
         .example_chip = rule->example_chip});
  }
  return entries;
}

}  // namespace npuport::scan
