#include "graph/trace_builder.h"

#include <algorithm>

namespace npuport::graph {
namespace {

bool is_strided(const at::Tensor& tensor) {
  return tensor.has_storage() && tensor.layout() == c10::kStrided && !tensor.is_nested();
}

/// What holds a tensor's values. A sparse or a nested tensor is its own.
c10::intrusive_ptr_target* memory_of(const at::Tensor& tensor) {
  if (is_strided(tensor)) return tensor.storage().unsafeGetStorageImpl();
  return tensor.unsafeGetTensorImpl();
}

Region region_of(const at::Tensor& tensor) {
  if (!is_strided(tensor)) return {1, 0, {}, {}};
  return {tensor.element_size(), tensor.storage_offset(), tensor.sizes(), tensor.strides()};
}

std::string indexed(const std::string& slot, size_t index) {
  return slot + "[" + std::to_string(index) + "]";
}

/// Calls `visit(tensor, slot)` for the tensor, or each tensor of the list, that `value` is.
template <class Visit>
void for_each_tensor(const c10::IValue& value, const std::string& slot, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor(), slot);
  } else if (value.isList()) {
    const auto items = value.toListRef();
    for (size_t i = 0; i < items.size(); ++i) {
      if (items[i].isTensor()) for_each_tensor(items[i], indexed(slot, i), visit);
    }
  }
}

/// The Python number that torch wrapped in a tensor, as for `x + 1`; otherwise `value` itself.
c10::IValue unwrapped(const c10::IValue& value) {
  if (!value.isTensor() || !value.toTensor().unsafeGetTensorImpl()->is_wrapped_number()) {
    return value;
  }
  // Read in place, since item() is an operator too.
  const at::Tensor& number = value.toTensor();
  if (!number.is_cpu()) return {};
  switch (number.scalar_type()) {
    case c10::kBool:
      return *number.const_data_ptr<bool>();
    case c10::kLong:
      return *number.const_data_ptr<int64_t>();
    case c10::kDouble:
      return *number.const_data_ptr<double>();
    case c10::kComplexDouble:
      return *number.const_data_ptr<c10::complex<double>>();
    default:
      return value;
  }
}

}  // namespace

TraceBuilder::Call TraceBuilder::begin(const Signature& signature,
                                       c10::ArrayRef<const c10::IValue> arguments) {
  Call call{.record = {.space = signature.space, .name = signature.name}};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Signature::Parameter& parameter = signature.parameters.at(i);
    const c10::IValue argument = unwrapped(arguments[i]);
    const bool written = parameter.written || signature.updates_statistics(i, arguments);
    for_each_tensor(argument, parameter.slot, [&](const at::Tensor& tensor, const auto& slot) {
      call.arguments.push_back({tensor, slot, type_of(tensor), parameter.read, written});
    });
    if (auto scalar = parameter.scalar(argument)) {
      call.record.scalars.emplace_back(parameter.name, std::move(*scalar));
    }
  }
  return call;
}

void TraceBuilder::end(Call call, const std::vector<c10::IValue>& results) {
  std::vector<std::pair<at::Tensor, std::string>> outputs;
  bool only_views = true;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string name = results.size() == 1 ? "output" : indexed("output", i);
    for_each_tensor(results[i], name, [&](const at::Tensor& tensor, const auto& slot) {
      outputs.emplace_back(tensor, slot);
      only_views = only_views && std::ranges::any_of(call.arguments, [&](const auto& argument) {
                     return !argument.written && memory_of(argument.tensor) == memory_of(tensor);
                   });
    });
  }
  if (only_views && !outputs.empty()) return;

  Operator& record = call.record;
  for (Call::Argument& argument : call.arguments) {
    const auto is_returned = [&](const auto& output) {
      return output.first.is_same(argument.tensor);
    };
    if (argument.written && std::ranges::none_of(outputs, is_returned)) {
      outputs.emplace_back(argument.tensor, argument.slot);
    }
    if (argument.read) {
      record.inputs.push_back(read(argument.tensor, argument.slot, argument.type, record.site));
    } else {
      record.inputs.push_back({-1, std::move(argument.slot), argument.type, {}});
    }
  }
  for (auto& [tensor, slot] : outputs) record.outputs.push_back(write(tensor, std::move(slot)));
  trace_.operators.push_back(std::move(record));
}

int TraceBuilder::composite(const Signature& signature,
                            c10::ArrayRef<const c10::IValue> arguments) {
  Call call = begin(signature, arguments);
  for (Call::Argument& argument : call.arguments) {
    std::vector<int> sources;
    if (argument.read) sources = writes_to(argument.tensor).read(region_of(argument.tensor));
    const int latest = sources.empty() ? -1 : sources.back();
    call.record.inputs.push_back(
        {latest, std::move(argument.slot), argument.type, std::move(sources)});
  }
  trace_.composites.push_back(std::move(call.record));
  return static_cast<int>(trace_.composites.size()) - 1;
}

void TraceBuilder::source(const at::Tensor& tensor, const std::string& kind,
                          const std::string& name, Site site) {
  trace_.operators.push_back(
      {.space = "graph", .name = kind, .outputs = {write(tensor, name)}, .site = site});
}

void TraceBuilder::sink(const at::Tensor& tensor, const std::string& name) {
  TensorUse use = read(tensor, name, type_of(tensor), {});
  trace_.operators.push_back({.space = "graph", .name = "output", .inputs = {std::move(use)}});
}

Trace TraceBuilder::finish() && {
  std::erase_if(trace_.operators, [&](const Operator& op) {
    return op.space == "graph" && (op.name == "parameter" || op.name == "buffer") &&
           !value_was_read_[op.outputs.front().value];
  });
  return std::move(trace_);
}

WriteLog& TraceBuilder::writes_to(const at::Tensor& tensor) {
  c10::intrusive_ptr_target* owner = memory_of(tensor);
  auto found = memories_.find(owner);
  if (found == memories_.end()) {
    const auto strong = c10::intrusive_ptr<c10::intrusive_ptr_target>::reclaim_copy(owner);
    found = memories_.emplace(owner, Memory{decltype(Memory::owner)(strong), {}}).first;
  }
  return found->second.writes;
}

int TraceBuilder::type_of(const at::Tensor& tensor) {
  const auto shape = tensor.is_nested() ? c10::IntArrayRef{} : tensor.sizes();
  const auto strides = is_strided(tensor) ? tensor.strides() : c10::IntArrayRef{};
  std::vector<int64_t> key;
  key.reserve(4 + shape.size() + strides.size());
  key.assign({static_cast<int64_t>(tensor.scalar_type()),
              static_cast<int64_t>(tensor.device().type()), tensor.device().index(),
              static_cast<int64_t>(shape.size())});
  key.insert(key.end(), shape.begin(), shape.end());
  key.insert(key.end(), strides.begin(), strides.end());

  const auto [entry, is_new] = type_indices_.try_emplace(std::move(key), trace_.types.size());
  if (is_new) {
    trace_.types.push_back({std::string(c10::getDtypeNames(tensor.scalar_type()).first),
                            shape.vec(), strides.vec(), tensor.device().str()});
  }
  return entry->second;
}

TensorUse TraceBuilder::read(const at::Tensor& tensor, std::string slot, int type, Site site) {
  std::vector<int> sources = writes_to(tensor).read(region_of(tensor));
  if (sources.empty()) {
    source(tensor, "constant", "constant", site);
    sources = {trace_.operators.back().outputs.front().value};
  }
  for (const int value : sources) value_was_read_[value] = true;
  const int latest = sources.back();
  return {latest, std::move(slot), type, std::move(sources)};
}

TensorUse TraceBuilder::write(const at::Tensor& tensor, std::string slot) {
  const int value = static_cast<int>(value_was_read_.size());
  value_was_read_.push_back(false);
  writes_to(tensor).write(region_of(tensor), value);
  return {value, std::move(slot), type_of(tensor), {}};
}

}  // namespace npuport::graph
