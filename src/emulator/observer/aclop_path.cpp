#include "emulator/observer/aclop_path.h"

#include <ATen/core/TensorBase.h>
#include <ATen/core/function_schema.h>

#include <deque>

#include "chips/condition.h"
#include "chips/dtype.h"
#include "emulator/runtime/findings.h"
#include "emulator/runtime/options.h"
#include "emulator/runtime/runtime.h"

namespace npuport::observer {
namespace {

/// A call's arguments by their names in its schema.
class NamedArguments {
 public:
  explicit NamedArguments(const at::RecordFunction& function) : function_(function) {}

  chips::ArgumentValue operator[](std::string_view name) {
    if (name == "jit_compile") return std::int64_t{1};
    if (!schema_) schema_ = function_.operator_schema();
    const auto position = schema_ ? schema_->argumentIndexWithName(name) : std::nullopt;
    return position ? value_of(function_.inputs()[*position]) : chips::ArgumentValue();
  }

 private:
  chips::ArgumentValue value_of(const c10::IValue& value) {
    if (value.isBool()) return std::int64_t{value.toBool() ? 1 : 0};
    if (value.isInt()) return value.toInt();
    if (value.isDouble()) return value.toDouble();
    if (value.isIntList())
      return std::span<const int64_t>(lists_.emplace_back(value.toIntVector()));
    if (!value.isTensor()) return {};
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined() || !tensor.has_storage() || tensor.is_nested() ||
        tensor.key_set().has(c10::DispatchKey::Python)) {
      return {};
    }
    const auto* dtype =
        chips::Dtype::with_code(&chips::Dtype::aten_code, static_cast<int>(tensor.scalar_type()));
    return chips::TensorValue{.dtype = dtype != nullptr ? dtype->name : "",
                              .sizes = tensor.sizes(),
                              .strides = tensor.strides()};
  }

  const at::RecordFunction& function_;
  std::optional<c10::FunctionSchema> schema_;
  std::deque<std::vector<int64_t>> lists_;
};

}  // namespace

void check_aclop_path(const at::RecordFunction& function) {
  if (!runtime::compiles_just_in_time()) return;
  NamedArguments arguments(function);
  const auto broken = chips::broken_condition(
      function.name(), runtime::chip(), [&](std::string_view name) { return arguments[name]; });
  if (broken) runtime::report(broken->finding.rule, broken->finding.fields);
}

}  // namespace npuport::observer
