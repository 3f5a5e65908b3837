#include "emulator/ops/limits/limits.h"

#include <mutex>
#include <unordered_map>

#include "chips/limits.h"
#include "emulator/ops/limits/attention.h"
#include "emulator/runtime/findings.h"

namespace npuport::ops {
namespace {

struct Checks {
  chips::OperatorLimits tensors;
  std::optional<AttentionLimits> attention;
};

/// Read from the knowledge base at the operator's first call.
const Checks& checks_of(const Operator& op) {
  struct Cache {
    std::mutex mutex;
    std::unordered_map<const Operator*, Checks> checks;
  };
  // Never destroyed, because torch_npu still launches while the process exits.
  static auto& cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  auto found = cache.checks.find(&op);
  if (found == cache.checks.end()) {
    const chips::Chip& chip = runtime::chip();
    found = cache.checks.emplace(&op, Checks{{op.name, chip}, AttentionLimits::of(op, chip)}).first;
  }
  return found->second;
}

const chips::Dtype* known_dtype(DataType type) { return chips::Dtype::find(name(type)); }

const chips::Dtype* known_dtype(const at::Scalar& number) {
  if (number.isFloatingPoint()) return known_dtype(DataType::float32);
  if (number.isComplex()) return known_dtype(DataType::complex64);
  return known_dtype(number.isBoolean() ? DataType::boolean : DataType::int64);
}

}  // namespace

void check_limits(const Call& call) {
  c10::SmallVector<chips::Input, 16> inputs;
  int position = 0;
  for (const Argument& argument : call.arguments) {
    for (const auto& tensor : argument.tensors) {
      if (tensor) inputs.push_back({position, known_dtype(tensor->dtype), tensor->sizes});
    }
    // A number has no limits of its own, but takes part in type promotion.
    for (const at::Scalar& number : argument.scalars)
      inputs.push_back({-1, known_dtype(number), {}});
    ++position;
  }
  const Checks& checks = checks_of(*call.op);
  if (auto rejection = checks.tensors.check(inputs)) {
    rejection->fields.emplace("code", "EZ1001");
    runtime::reject(runtime::Status::operator_invalid_argument, rejection->rule, rejection->fields);
  }
  if (checks.attention) checks.attention->check(call);
}

}  // namespace npuport::ops
