// The two phases of an aclnn call.
#include "emulator/ops/core/call.h"
#include "emulator/ops/core/handles.h"
#include "emulator/ops/estimate/launch.h"
#include "emulator/ops/limits/limits.h"

namespace npuport::ops {

using runtime::Error;
using runtime::Status;

namespace {

std::shared_ptr<TensorDescriptor> tensor_of(const void* handle) {
  if (handle == nullptr) return nullptr;
  auto tensor = Handles<TensorDescriptor>::get(handle);
  if (const size_t extent = tensor->extent(); extent > 0) {
    const std::byte* last = tensor->data() + extent - 1;
    const auto memory = runtime::find_allocation(tensor->data());
    // An expandable segment maps several allocations side by side.
    if (!memory || (last >= memory->base + memory->size && !runtime::find_allocation(last))) {
      throw Error(Status::operator_invalid_argument, "the tensor is not within device memory");
    }
  }
  return tensor;
}

void decode(const Parameter& parameter, Word word, Argument& argument) {
  if (parameter.kind == Kind::real) {
    argument.real = word.real;
    return;
  }
  if (parameter.kind == Kind::integer || parameter.kind == Kind::dtype) {
    argument.integer = word.integer;
    return;
  }
  if (parameter.kind == Kind::tensor) argument.tensors.push_back(tensor_of(word.handle));
  if (word.handle == nullptr) {
    if (!parameter.optional) throw Error(Status::operator_null_argument, "it must not be null");
    argument.present = false;
    return;
  }
  switch (parameter.kind) {
    case Kind::tensor_list: {
      const auto list = Handles<HandleList<TensorDescriptor>>::get(word.handle);
      for (const void* handle : list->handles) argument.tensors.push_back(tensor_of(handle));
      break;
    }
    case Kind::scalar:
      argument.scalars.push_back(*Handles<at::Scalar>::get(word.handle));
      break;
    case Kind::scalar_list: {
      const auto list = Handles<HandleList<at::Scalar>>::get(word.handle);
      for (const void* handle : list->handles) {
        argument.scalars.push_back(*Handles<at::Scalar>::get(handle));
      }
      break;
    }
    case Kind::int_array: {
      const auto array = Handles<std::vector<int64_t>>::get(word.handle);
      argument.integers.assign(array->begin(), array->end());
      break;
    }
    case Kind::bool_array: {
      const auto array = Handles<std::vector<bool>>::get(word.handle);
      for (const bool flag : *array) argument.integers.push_back(flag ? 1 : 0);
      break;
    }
    case Kind::text:
      argument.text = static_cast<const char*>(word.handle);
      break;
    default:
      break;
  }
}

Call decode(const Operator& op, const Word* words) {
  Call call{&op, std::vector<Argument>(op.parameters.size())};
  for (size_t i = 0; i < op.parameters.size(); ++i) {
    try {
      decode(op.parameters[i], words[i], call.arguments[i]);
      if (op.parameters[i].names_group) call.group = runtime::find_group(call.arguments[i].text);
    } catch (const Error& error) {
      throw Error(error.status(),
                  c10::str(op.name, ", argument ", op.parameter_name(i), ": ", error.what()));
    }
  }
  return call;
}

}  // namespace

std::string_view Operator::parameter_name(size_t index) const {
  std::string_view rest = declaration;
  for (; index > 0; --index) rest.remove_prefix(rest.find(',') + 1);
  rest = rest.substr(0, rest.find(','));
  return rest.substr(rest.rfind(' ') + 1);
}

Status prepare(const Operator& op, const Word* words, uint64_t* workspace_size,
               void** executor) noexcept {
  return runtime::guarded([&] {
    if (workspace_size == nullptr || executor == nullptr) {
      throw Error(Status::operator_null_argument,
                  c10::str(op.name, " has nowhere to put the workspace size or the executor"));
    }
    Call call = decode(op, words);
    call.has_work = check_limits(call);
    *workspace_size = 0;
    *executor = Handles<Call>::add(std::move(call));
  });
}

Status execute(void* executor, void* stream) noexcept {
  return runtime::guarded([&] {
    const auto call = Handles<Call>::remove(executor);
    // The group's thread holds the call to its end, and by then must have let go of the group.
    if (const auto group = std::exchange(call->group, nullptr)) {
      group->launch_operator(stream, call->op->name,
                             [call](const runtime::Ranks& ranks) { run(*call, &ranks); });
    } else if (call->has_work) {
      estimate::launch(stream, *call, [call] { run(*call); });
    }
  });
}

NPUPORT_CANN_API Status aclDestroyAclOpExecutor(void* executor) {
  return runtime::guarded([&] { Handles<Call>::remove(executor); });
}

}  // namespace npuport::ops
