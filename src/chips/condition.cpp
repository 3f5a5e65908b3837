#include "chips/condition.h"

#include <unordered_map>

#include "base/text.h"
#include "chips/table.h"

namespace npuport::chips {
namespace {

/// A row may name several operators.
const std::vector<const Row*>* conditions_of(std::string_view name) {
  using Index = std::unordered_map<std::string_view, std::vector<const Row*>>;
  // Never destroyed, because torch_npu still launches while the process exits.
  static const Index& index = *[] {
    auto* rows = new Index;
    for (const Row& row : Table::get("operators/conditions").rows()) {
      for (const std::string_view each : row.list("operators")) (*rows)[each].push_back(&row);
    }
    return rows;
  }();
  const auto found = index.find(name);
  return found != index.end() ? &found->second : nullptr;
}

}  // namespace

std::optional<BrokenCondition> broken_condition(std::string_view name, const Chip& chip,
                                                const ArgumentLookup& arguments) {
  const auto* rows = conditions_of(name);
  if (rows == nullptr) return std::nullopt;
  const Target target{.chip = chip};
  for (const Row* row : *rows) {
    const std::string_view when = (*row)["when"], needs = (*row)["needs"];
    if (!row->applies_to(target)) continue;
    if (!when.empty() && evaluate(when, arguments).holds != true) continue;
    const Evaluation evaluation = evaluate(needs, arguments);
    if (evaluation.holds != false) continue;
    std::vector<std::string> values;
    values.reserve(evaluation.read.size());
    for (const auto& [what, value] : evaluation.read) values.push_back(concat({what, "=", value}));
    const auto status = static_cast<std::int32_t>(row->number("status"));
    Fields fields{{"operator", name},
                  {"chip", chip.name},
                  {"needs", needs},
                  {"when", when},
                  {"values", values}};
    if (status == 0) fields.emplace("case", "condition");
    return BrokenCondition{
        {status == 0 ? "other-result" : "refused-argument", {}, std::move(fields)}, status};
  }
  return std::nullopt;
}

}  // namespace npuport::chips
