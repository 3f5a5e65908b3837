// What surrounds an operator's body: views of its tensors before it, checks of its outputs after.
#include <c10/util/strides.h>

#include "emulator/ops/aclop/format.h"
#include "emulator/ops/core/call.h"
#include "emulator/ops/core/hidden.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {
namespace {

thread_local const Call* running = nullptr;

bool reads(Access access) { return access == Access::read || access == Access::update; }
bool writes(Access access) { return access == Access::write || access == Access::update; }

void require_shape(at::IntArrayRef given, at::IntArrayRef needed) {
  require(given == needed, "an output has the shape ", given, ", and the result ", needed);
}

Operand operand_of(const Parameter& parameter, const Argument& argument) {
  Operand operand{&argument};
  if (parameter.access == Access::raw) return operand;
  for (const auto& tensor : argument.tensors) {
    operand.views.push_back(tensor ? values_of(*tensor) : at::Tensor());
    if (tensor && reads(parameter.access)) check_written(operand.views.back());
  }
  return operand;
}

/// ATen resizes an output that does not fit, where the chip rejects it. An internal-format one was
/// a copy.
void finish_outputs(const Operand& operand) {
  for (size_t i = 0; i < operand.views.size(); ++i) {
    const TensorDescriptor* given = operand.argument->tensors[i].get();
    if (given == nullptr) continue;
    require_shape(given->sizes, operand.views[i].sizes());
    if (is_tiled(given->format)) tile(operand.views[i], *given);
  }
}

/// The operator's name with its tensors' dtypes: "aclnnAdd(float32, int64, float32)".
std::string with_dtypes(const Call& call) {
  std::vector<std::string_view> names;
  for (const Argument& argument : call.arguments) {
    if (!argument.tensors.empty() && argument.tensors[0]) {
      names.push_back(name(argument.tensors[0]->dtype));
    }
  }
  return c10::str(call.op->name, "(", c10::Join(", ", names), ")");
}

}  // namespace

void run(const Call& call, const runtime::Ranks* ranks) {
  const Operator& op = *call.op;
  const Hidden hidden;
  running = &call;
  try {
    c10::SmallVector<Operand, 8> operands;
    for (size_t i = 0; i < op.parameters.size(); ++i) {
      operands.push_back(operand_of(op.parameters[i], call.arguments[i]));
      operands.back().ranks = ranks;
    }
    op.invoke(op.body, operands.data());
    for (size_t i = 0; i < op.parameters.size(); ++i) {
      if (writes(op.parameters[i].access)) finish_outputs(operands[i]);
    }
  } catch (const c10::NotImplementedError&) {
    runtime::not_emulated(with_dtypes(call));
  } catch (const c10::Error& error) {
    throw runtime::Error(runtime::Status::operator_invalid_argument,
                         c10::str(op.name, ": ", error.what_without_backtrace()));
  }
}

void reject(const std::string& reason) { TORCH_CHECK(false, reason); }

void not_emulated(std::string_view which_case) {
  runtime::not_emulated(c10::str(running->op->name, " ", which_case));
}

void check_written(const at::Tensor& tensor) {
  runtime::check_written(running->op->name, tensor.const_data_ptr(), tensor.element_size(),
                         tensor.sizes(), tensor.strides());
}

at::Tensor upcast(const at::Tensor& tensor) {
  const bool narrow = tensor.defined() && c10::isReducedFloatingType(tensor.scalar_type());
  return narrow ? tensor.to(at::kFloat) : tensor;
}

std::optional<at::Tensor> upcast(const std::optional<at::Tensor>& tensor) {
  return tensor ? std::optional(upcast(*tensor)) : std::nullopt;
}

void Output::store(const at::Tensor& result) const {
  if (!defined()) return;
  require_shape(sizes(), result.sizes());
  copy_(result);
}

void Output::store_reshaped(const at::Tensor& result) const {
  if (!defined()) return;
  if (numel() != result.numel()) require_shape(sizes(), result.sizes());
  copy_(result.reshape(sizes()));
}

bool Output::overlaps(const at::Tensor& other) const {
  const auto* mine = static_cast<const std::byte*>(storage().data());
  const auto* theirs = static_cast<const std::byte*>(other.storage().data());
  return mine < theirs + other.storage().nbytes() && theirs < mine + storage().nbytes();
}

bool Output::can_take_result_of(const at::Tensor& input) const {
  return is_contiguous() && dtype() == input.dtype() && !overlaps(input);
}

void DynamicOutput::operator=(const at::Tensor& result) const {
  if (descriptor == nullptr) return;
  const at::Tensor room = descriptor->view();
  require(room.is_contiguous() && result.numel() <= room.numel(), "an output of the shape ",
          room.sizes(), " has no room for the result ", result.sizes());
  descriptor->sizes = result.sizes();
  descriptor->strides = c10::contiguous_strides(result.sizes());
  descriptor->view().copy_(result);
}

}  // namespace npuport::ops
