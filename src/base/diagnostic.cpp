#include "base/diagnostic.h"

#include "base/json.h"
#include "base/message.h"
#include "base/registry.h"
#include "base/text.h"

namespace npuport {

std::string_view Diagnostic::field(std::string_view name) const {
  const auto found = fields.find(name);
  if (found == fields.end() || found->second.items.empty()) return {};
  return found->second.items.front();
}

Severity Diagnostic::severity() const { return own_severity.value_or(find_rule(rule).severity); }

std::string Diagnostic::message(Lang lang) const {
  const RuleInfo& info = find_rule(rule);
  Fields known = fields;
  known.emplace("file", location.file);
  known.emplace("problem", info.problem.in(lang));
  return format_message(info.message, info.phrases, known, lang);
}

std::vector<std::string> Diagnostic::steps(Lang lang) const {
  const RuleInfo& info = find_rule(rule);
  const Phrase* variant = find_named(info.phrases, field("case"));
  if (variant != nullptr && !variant->needs_remedy) return {};
  return info.steps_for(location.file, lang);
}

std::string to_json(const Diagnostic& diagnostic) {
  const std::string fields = joined(diagnostic.fields, ", ", [](const auto& field) {
    const auto& [name, value] = field;
    const std::string items = joined(value.items, ", ", json_string);
    const bool is_single = !value.is_list && !value.items.empty();
    return json_string(name) + ": " + (is_single ? items : "[" + items + "]");
  });
  const Location& at = diagnostic.location;
  return concat({"{\"rule\": ", json_string(diagnostic.rule), ", \"file\": ", json_string(at.file),
                 ", \"line\": ", std::to_string(at.line),
                 ", \"end_line\": ", std::to_string(at.end_line), ", \"fields\": {", fields, "}}"});
}

}  // namespace npuport
