// Watches torch.distributed's operators on their way to torch_npu, for what HCCL's interface does
// not show: reductions that torch_npu rejects itself, a tensor on another device (for which it
// would wait for a new communicator), and whether the caller waits for the result.
#include "emulator/collectives/watch.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "emulator/collectives/communicator.h"
#include "emulator/runtime/boundary.h"

namespace npuport::collectives {
namespace {

/// The communicator that each process group last used.
struct Homes {
  std::mutex mutex;
  std::map<const void*, std::weak_ptr<Communicator>> by_group;

  std::shared_ptr<Communicator> find(const void* group) {
    const std::lock_guard lock(mutex);
    return by_group[group].lock();
  }
};

/// The first tensor in a value that may be a tensor, a list of them or a list of lists.
at::Tensor first_tensor_in(const c10::IValue& value) {
  if (value.isTensor()) return value.toTensor();
  if (value.isList() && !value.toListRef().empty()) return first_tensor_in(value.toListRef()[0]);
  return {};
}

void report_rejected_reduction(const at::Tensor& tensor, const c10d::ReduceOp& operation) {
  using Op = c10d::ReduceOp;
  const std::string_view bitwise = operation == Op::BAND   ? "BAND"
                                   : operation == Op::BOR  ? "BOR"
                                   : operation == Op::BXOR ? "BXOR"
                                                           : "";
  const std::string dtype(c10::getDtypeNames(tensor.scalar_type()).first);
  for (const auto& why : {rejection_of_dtype(dtype), rejection_of_operation(bitwise)}) {
    if (why) runtime::report(why->rule, why->fields);
  }
}

void watch(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const auto proceed = [&] {
    const c10::DispatchKeySet later(c10::DispatchKeySet::FULL_AFTER,
                                    c10::DispatchKey::BackendSelect);
    op.redispatchBoxed(keys & later, stack);
  };
  if (!keys.has_backend(c10::BackendComponent::PrivateUse1Bit)) return proceed();

  const c10::FunctionSchema& schema = op.schema();
  const auto arguments = torch::jit::last(*stack, schema.arguments().size());
  const auto named = [&](std::string_view name) -> const c10::IValue* {
    const auto index = schema.argumentIndexWithName(name);
    return index ? &arguments[*index] : nullptr;
  };
  const at::Tensor tensor = first_tensor_in(arguments[0]);
  const void* group = named("process_group")->toObjectRef().getSlot(0).toCapsule().get();
  const bool is_waited_for = !named("async_op")->toBool();

  TorchCall call{.is_barrier = schema.name() == "c10d::barrier"};
  if (schema.name() == "c10d::allgather_") {
    call.unpadded_count = first_tensor_in(*named("input_tensors")).numel();
  }
  if (const c10::IValue* operation = named("reduce_op"); operation != nullptr && tensor.defined()) {
    report_rejected_reduction(tensor, *operation->toCustomClass<c10d::ReduceOp>());
  }
  auto& homes = runtime::immortal<Homes>();
  // A barrier's tensor only selects the backend.
  if (const auto home = homes.find(group); home && !call.is_barrier && tensor.defined() &&
                                           tensor.is_privateuseone() &&
                                           tensor.get_device() != home->device()) {
    home->change_device(tensor.get_device());
  }

  const auto restore = c10::make_scope_exit(
      [outer = std::exchange(TorchCall::current(), &call)] { TorchCall::current() = outer; });
  proceed();
  if (call.communicator) {
    const std::lock_guard lock(homes.mutex);
    homes.by_group[group] = call.communicator;
  }
  // On a card this call returns early too. Waiting here puts a failure at the line that caused it.
  if (is_waited_for) std::ranges::for_each(call.streams, runtime::finish_pending);
}

// Every call passes this dispatch key, and these operators have no kernel of their own for it.
TORCH_LIBRARY_IMPL(c10d, BackendSelect, library) {
  for (const char* name :
       {"allreduce_", "allreduce_coalesced_", "reduce_", "reduce_scatter_", "_reduce_scatter_base_",
        "reduce_scatter_tensor_coalesced_", "broadcast_", "allgather_", "_allgather_base_",
        "allgather_into_tensor_coalesced_", "gather_", "scatter_", "alltoall_", "alltoall_base_",
        "barrier"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<watch>());
  }
}

}  // namespace

TorchCall*& TorchCall::current() {
  thread_local TorchCall* call = nullptr;
  return call;
}

}  // namespace npuport::collectives
