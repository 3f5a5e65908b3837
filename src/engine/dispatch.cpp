#include "engine/dispatch.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace npuport::engine {

std::vector<c10::IValue> call_operator(const char* name, NamedArguments arguments) {
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
  std::vector<c10::IValue> stack;
  size_t used = 0;
  for (const c10::Argument& parameter : op.schema().arguments()) {
    const auto* given = std::ranges::find(arguments, parameter.name(),
                                          [](const auto& argument) { return argument.first; });
    used += given != arguments.end() ? 1 : 0;
    stack.push_back(given != arguments.end() ? given->second
                                             : parameter.default_value().value_or(c10::IValue()));
  }
  TORCH_CHECK(used == arguments.size(), "this release has other arguments: ", op.schema());
  op.callBoxed(stack);
  return stack;
}

}  // namespace npuport::engine
