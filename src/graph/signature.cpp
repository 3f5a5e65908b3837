#include "graph/signature.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace npuport::graph {
namespace {

using c10::DispatchKey;

/// Whether the operator's result is the same whatever values its first argument holds.
bool ignores_values_of_self(std::string_view name) {
  constexpr auto kOverwriting = std::to_array<std::string_view>(
      {"copy_", "fill_", "zero_", "normal_", "uniform_", "bernoulli_", "random_", "exponential_",
       "cauchy_", "geometric_", "log_normal_", "_foreach_copy_", "_foreach_zero_"});
  return name.starts_with("new_") || name.ends_with("_like") ||
         std::ranges::find(kOverwriting, name) != kOverwriting.end();
}

/// The declared kind, which tells a dtype from the integer that carries it.
c10::TypeKind kind_of(const c10::Argument& argument) {
  const auto optional = argument.real_type()->cast<c10::OptionalType>();
  return (optional ? optional->getElementType() : argument.real_type())->kind();
}

}  // namespace

Signature::Signature(const c10::OperatorName& operator_name) {
  const auto handle = c10::Dispatcher::singleton().findSchemaOrThrow(
      operator_name.name.c_str(), operator_name.overload_name.c_str());
  const size_t colons = operator_name.name.find("::");
  const std::string base = operator_name.name.substr(colons + 2);
  space = operator_name.name.substr(0, colons);
  name =
      base + "." + (operator_name.overload_name.empty() ? "default" : operator_name.overload_name);

  for (const c10::Argument& argument : handle.schema().arguments()) {
    const size_t index = parameters.size();
    if (argument.name() == "training" && base.find("batch_norm") != std::string::npos &&
        !base.ends_with("backward")) {
      training_flag_ = index;
    }
    parameters.push_back({
        .name = argument.name(),
        .slot = argument.kwarg_only() ? "kwargs['" + argument.name() + "']"
                                      : "args[" + std::to_string(index) + "]",
        .kind = kind_of(argument),
        .default_value = argument.default_value(),
        .read = !argument.is_out() && (index > 0 || !ignores_values_of_self(base)),
        .written = argument.alias_info() != nullptr && argument.alias_info()->isWrite(),
    });
  }

  reshapes_in_place = handle.hasTag(at::Tag::inplace_view) || base == "requires_grad_";
  views_or_copies = std::ranges::any_of(handle.schema().returns(), [](const c10::Argument& result) {
    return result.alias_info() != nullptr && !result.alias_info()->isWrite();
  });
  const auto has = [&](DispatchKey key) { return handle.hasKernelForDispatchKey(key); };
  composite_ = has(DispatchKey::CompositeImplicitAutograd) && !has(DispatchKey::CPU);
  has_npu_kernel_ = has(DispatchKey::PrivateUse1) || has(DispatchKey::AutogradPrivateUse1);
  for (const DispatchKey key :
       {DispatchKey::AutocastCPU, DispatchKey::AutocastCUDA, DispatchKey::AutocastPrivateUse1}) {
    if (has(key)) autocast_keys_ = autocast_keys_.add(key);
  }
}

bool Signature::delegates(c10::DispatchKeySet keys) const {
  // Autocast casts the arguments and calls the operator again, with itself switched off.
  const auto excluded = c10::impl::tls_local_dispatch_key_set().excluded_;
  if (!((keys - excluded) & autocast_keys_).empty()) return true;
  // torch_npu replaces some composites by kernels, whose work the dispatcher never sees.
  return composite_ &&
         !(has_npu_kernel_ && keys.has_backend(c10::BackendComponent::PrivateUse1Bit));
}

bool Signature::updates_statistics(size_t parameter,
                                   c10::ArrayRef<const c10::IValue> arguments) const {
  return training_flag_ && parameters[parameter].name.starts_with("running_") &&
         arguments[*training_flag_].toBool();
}

std::optional<Scalar> Signature::Parameter::scalar(const c10::IValue& argument) const {
  if (argument.isNone()) return std::nullopt;
  if (default_value && c10::_fastEqualsForContainer(argument, *default_value)) return std::nullopt;
  switch (kind) {
    case c10::TypeKind::ScalarTypeType:
      return "torch." + std::string(c10::getDtypeNames(argument.toScalarType()).first);
    case c10::TypeKind::LayoutType:
      if (argument.toLayout() == c10::kStrided) return std::nullopt;
      return c10::str(argument.toLayout());
    case c10::TypeKind::MemoryFormatType:
      return c10::str(argument.toMemoryFormat());
    default:
      break;
  }
  if (argument.isBool()) return argument.toBool();
  if (argument.isInt()) return argument.toInt();
  if (argument.isDouble()) return argument.toDouble();
  if (argument.isString()) return argument.toStringRef();
  if (argument.isIntList()) return argument.toIntVector();
  if (argument.isDoubleList()) return argument.toDoubleVector();
  if (argument.isBoolList()) return argument.toBoolList().vec();
  if (argument.isDevice() || argument.isComplexDouble()) return c10::str(argument);
  return std::nullopt;
}

}  // namespace npuport::graph
