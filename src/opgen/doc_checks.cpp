#include "opgen/doc_checks.h"

#include "base/prose.h"
#include "chips/dtype.h"

namespace npuport::opgen {

std::vector<Check> doc_checks(const Argument& argument, const Parameter& parameter,
                              const Context& context, const std::string& api_doc) {
  std::vector<Check> checks;
  const std::string& name = parameter.name;
  const Limits& limits = argument.limits;
  const Place source{api_doc, argument.line};
  const auto add = [&](const char* limit, const std::string& condition, const std::string& need) {
    const std::string text = parameter.optional ? name + " is None or " + condition : condition;
    checks.push_back(
        {limit, name, context.translate({name, text, source}, Kind::boolean), need, source});
  };

  if (parameter.kind == Kind::text && !limits.choices.empty()) {
    std::vector<std::string> choices;
    choices.reserve(limits.choices.size());
    for (const std::string& choice : limits.choices) choices.push_back("'" + choice + "'");
    add("choices", name + " in [" + joined(choices) + "]",
        name + " must be " + enumerate(choices, "or"));
  }
  if (parameter.kind != Kind::tensor) return checks;

  if (!limits.ranks.empty()) {
    std::vector<std::string> ranks;
    ranks.reserve(limits.ranks.size());
    for (const int rank : limits.ranks) ranks.push_back(std::to_string(rank));
    const bool span =
        ranks.size() > 2 && limits.ranks.back() - limits.ranks.front() + 1 == std::ssize(ranks);
    add("rank",
        span ? ranks.front() + " <= " + name + ".ndim <= " + ranks.back()
             : name + ".ndim in [" + joined(ranks) + "]",
        name + " must have " +
            (span ? ranks.front() + " to " + ranks.back() : enumerate(ranks, "or")) +
            " dimensions");
  }
  // A dtype that some release of torch lacks may travel in a tensor of another, so its presence
  // leaves nothing to check.
  const auto in_torch = [](const std::string& name) {
    const std::optional<int> code = chips::Dtype::find(name)->aten_code;
    return code && *code <= kLastDtypeOfOldestTorch;
  };
  std::vector<std::string> dtypes = limits.dtypes;
  dtypes.insert(dtypes.end(), argument.untested_dtypes.begin(), argument.untested_dtypes.end());
  if (!dtypes.empty() && std::ranges::all_of(dtypes, in_torch)) {
    const auto qualified = [](const std::string& dtype) { return "torch." + dtype; };
    add("dtype", name + ".dtype in [" + joined(dtypes, ", ", qualified) + "]",
        name + " must be " + enumerate(dtypes, "or"));
  }
  if (const std::string step = std::to_string(limits.last_axis_step); limits.last_axis_step > 1) {
    add("last_axis_step", name + ".shape[-1] % " + step + " == 0",
        "the last size of " + name + " must be a multiple of " + step);
  }
  if (const std::string most = std::to_string(limits.last_axis_max); limits.last_axis_max > 0) {
    add("last_axis_max", name + ".shape[-1] <= " + most,
        "the last size of " + name + " must be at most " + most);
  }
  return checks;
}

}  // namespace npuport::opgen
