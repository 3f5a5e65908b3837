#include "chips/support.h"

#include <algorithm>

#include "base/text.h"
#include "chips/table.h"

namespace npuport::chips {
namespace {

std::string_view table_key(std::string_view name) {
  for (const std::string_view prefix : {"aten::", "aten."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  constexpr std::string_view kSuffix = ".default";
  if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
  return name;
}

/// The inputs at the kernel's positions. Those that do not reach it as they are stay, at no
/// position and as numbers, because they may still take part in type promotion.
std::vector<Input> as_launched(const Row& launch, std::span<const Input> inputs) {
  const auto passed = launch.list("passes");
  std::vector<Input> launched;
  for (const Input& input : inputs) {
    const std::size_t before = launched.size();
    for (std::size_t position = 0; position < passed.size(); ++position) {
      if (passed[position] == std::to_string(input.position)) {
        launched.push_back({static_cast<int>(position), input.dtype, input.sizes});
      }
    }
    if (launched.size() == before) launched.push_back({-1, input.dtype, {}});
  }
  return launched;
}

/// Whether the kernel gets every tensor as it is, so that its limits tell all.
bool is_traced(const Row& launch, std::span<const Input> inputs) {
  const auto passed = launch.list("passes");
  return !inputs.empty() && std::ranges::all_of(inputs, [&](const Input& input) {
    return input.sizes.empty() ||
           std::ranges::find(passed, std::to_string(input.position)) != passed.end();
  });
}

}  // namespace

Support aten_support(std::string_view name, std::span<const Input> inputs, const Target& target) {
  const auto routes = Table::get("operators/aten").find_all(table_key(name), target);
  Support support{.verdict = "unknown"};
  if (routes.size() == 1 && (*routes.front())["route"] == "cpu") {
    support.verdict = "cpu-fallback";
    support.diagnostic = {
        "cpu-fallback",
        {},
        {{"case", "no-kernel"}, {"operator", concat({"aten::", table_key(name)})}}};
    return support;
  }

  std::vector<Diagnostic> rejections;
  bool checked = false;
  for (const Row* route : routes) {
    if ((*route)["route"] != "aclnn") continue;
    const std::string_view kernel = (*route)["kernel"];
    if (std::ranges::find(support.kernels, kernel) == support.kernels.end()) {
      support.kernels.push_back(kernel);
    }
    const OperatorLimits limits(kernel, target.chip);
    const auto launched = as_launched(*route, inputs);
    const auto is_limited = [&](const Input& input) { return limits.limits_dtype(input.position); };
    checked |= std::ranges::any_of(launched, is_limited) && is_traced(*route, inputs);
    if (auto rejection = limits.check(launched)) rejections.push_back(std::move(*rejection));
  }
  if (rejections.empty()) {
    if (checked) support.verdict = "accepted";
  } else if (rejections.size() == routes.size()) {
    support.verdict = "refused";
    support.diagnostic = std::move(rejections.front());
  }
  return support;
}

}  // namespace npuport::chips
