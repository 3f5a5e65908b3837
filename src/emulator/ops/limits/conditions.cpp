#include "emulator/ops/limits/conditions.h"

#include "emulator/runtime/findings.h"

namespace npuport::ops {

chips::ArgumentValue value_of(const TensorDescriptor& tensor) {
  return chips::TensorValue{.dtype = name(tensor.dtype),
                            .format = tensor.format,
                            .sizes = tensor.sizes,
                            .strides = tensor.strides};
}

void check_conditions(std::string_view name, const chips::ArgumentLookup& arguments) {
  const auto broken = chips::broken_condition(name, runtime::chip(), arguments);
  if (!broken) return;
  if (broken->status == 0) return runtime::report(broken->finding.rule, broken->finding.fields);
  runtime::reject(static_cast<runtime::Status>(broken->status), broken->finding.rule,
                  broken->finding.fields);
}

}  // namespace npuport::ops
