#include "emulator/observer/operators.h"

#include <ATen/core/TensorBase.h>
#include <ATen/record_function.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "emulator/observer/aclop_path.h"
#include "emulator/observer/forward_lines.h"
#include "emulator/observer/known_differences.h"
#include "emulator/runtime/findings.h"
#include "emulator/runtime/observer.h"
#include "emulator/runtime/options.h"
#include "emulator/runtime/runtime.h"

namespace npuport::observer {
namespace {

using namespace std::string_view_literals;

constexpr std::array conversions = {"aten::to"sv, "aten::_to_copy"sv, "aten::_to_cpu"sv,
                                    "aten::copy_"sv, "aten::type_as"sv};
constexpr std::array allocations = {"aten::empty"sv,         "aten::empty_like"sv,
                                    "aten::empty_strided"sv, "aten::empty_permuted"sv,
                                    "aten::new_empty"sv,     "aten::new_empty_strided"sv};

/// A call in progress: an operator, or something recorded like one, such as an autograd.Function.
struct Call : at::ObserverContext {
  const Call* outer;  ///< The operator that made it, or null if the program did.
  std::string_view name;
  uint64_t first_node = next_node_number();
  int64_t dispatch_modes = c10::impl::TorchDispatchModeTLS::stack_len();
  bool allocates = false;  ///< Whether the program asks for new memory with no values in it.
  bool asks_for_float64 = false;
  bool converts_npu_floats = false;
  std::string_view overwritten_input;  ///< The input of a `where` that is its `out` too.
  const KnownDifference* difference = nullptr;

  Call(const Call* outer, std::string_view name) : outer(outer), name(name) {}

  [[nodiscard]] bool is_operator() const {
    return name.starts_with("aten::") || name.starts_with("npu::") || name.starts_with("c10d::");
  }
};

thread_local const Call* running_operator = nullptr;

bool is_one_of(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// The first value, if it is a plain tensor on a device of this type.
const at::Tensor* first_tensor(c10::ArrayRef<const c10::IValue> values, c10::DeviceType device) {
  if (values.empty() || !values[0].isTensor()) return nullptr;
  const at::Tensor& tensor = values[0].toTensor();
  const bool is_plain =
      tensor.defined() && tensor.has_storage() && !tensor.key_set().has(c10::DispatchKey::Python);
  return is_plain && tensor.device().type() == device ? &tensor : nullptr;
}

/// Reports the operator that moved its input to the CPU through `move`, if one did.
void report_fallback(const Call& move, int64_t bytes) {
  const Call* caller = move.outer;
  while (caller != nullptr && is_one_of(caller->name, conversions)) caller = caller->outer;
  // A dispatch mode is off the stack while its own code runs, and that code is not the operator's.
  if (caller == nullptr || caller->dispatch_modes != move.dispatch_modes) {
    return;
  }
  runtime::report("cpu-fallback", {{"operator", caller->name}, {"bytes", bytes}});
}

void report_difference(const KnownDifference& difference) {
  runtime::report(difference.rule, {{"operator", difference.name}, {"case", difference.phrase}});
}

/// torch widens a tensor to print it, and a loss scale to invert it. Neither needs the precision,
/// and the program can change neither.
bool is_incidental_widening() {
  const std::string file = running_file();
  return file.ends_with("/torch/_tensor_str.py") || file.ends_with("grad_scaler.py");
}

/// The aclop path of `where` gives `out` another format, and torch_npu raises if that is an input
/// too (OpPreparation::CheckOut). torch's plain attention makes such a call.
std::string_view overwritten_input_of_where(c10::ArrayRef<const c10::IValue> inputs) {
  if (inputs.size() != 4 || first_tensor(inputs, c10::kPrivateUse1) == nullptr ||
      !runtime::compiles_just_in_time()) {
    return {};
  }
  if (inputs[3].is(inputs[1])) return "self";
  return inputs[3].is(inputs[2]) ? "other" : "";
}

void report_overwritten_input(const Call& call) {
  runtime::report("refused-argument", {{"operator", call.name},
                                       {"chip", runtime::chip().name},
                                       {"needs", concat({"out is not ", call.overwritten_input})},
                                       {"when", "jit_compile"},
                                       {"values", concat({"out=", call.overwritten_input})}});
}

void mark_uninitialised(const at::Tensor& tensor) {
  const c10::Storage& storage = tensor.storage();
  void* data = storage.mutable_data();
  runtime::mark_uninitialised(data, storage.nbytes(), [data, weak = storage.getWeakStorageImpl()] {
    const auto live = weak.lock();
    return live && live->data() == data;
  });
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& function) {
  auto call = std::make_unique<Call>(running_operator, function.name());
  if (call->name == "aten::_to_copy") {
    const auto inputs = function.inputs();
    if (const at::Tensor* source = first_tensor(inputs, c10::kPrivateUse1)) {
      call->asks_for_float64 = inputs[1].isInt() && inputs[1].toScalarType() == at::kDouble;
      call->converts_npu_floats =
          source->dim() > 0 && (source->is_floating_point() || source->is_complex());
    }
  } else if (call->outer == nullptr && is_one_of(call->name, allocations)) {
    call->allocates = !function.inputs().back().isTensor();  // An `out` keeps its storage.
  } else if (call->name == "aten::where") {
    call->overwritten_input = overwritten_input_of_where(function.inputs());
  } else if (call->name.starts_with("_C_ascend::grouped_matmul_swiglu_quant")) {
    // vllm-ascend gives CANN's operators of these names one more argument, which ours cannot see.
    const c10::IValue& limit = function.inputs().back();
    if (limit.isDouble() && limit.toDouble() > 0)
      runtime::report("not-emulated", {{"what", concat({call->name, " with a swiglu_limit"})}});
  } else if (call->name == "aten::_to_cpu") {
    // How torch's own fall-back starts, which serves the operators that torch_npu lacks.
    std::optional<int64_t> bytes;
    for (const c10::IValue& value : function.inputs()[0].toListRef()) {
      if (const at::Tensor* tensor = first_tensor(value, c10::kPrivateUse1)) {
        bytes = bytes.value_or(0) + tensor->numel() * tensor->element_size();
      }
    }
    if (bytes) report_fallback(*call, *bytes);
  } else if (const auto inputs = function.inputs();
             call->is_operator() && first_tensor(inputs, c10::kPrivateUse1) != nullptr) {
    check_aclop_path(function);
    const auto* difference = find_known_difference(call->name, inputs, call->outer == nullptr);
    if (difference != nullptr && difference->did_apply == nullptr) {
      report_difference(*difference);
    } else {
      call->difference = difference;
    }
  }
  if (call->is_operator()) running_operator = call.get();
  return call;
}

void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
  if (context == nullptr) return;
  const Call& call = *static_cast<const Call*>(context);
  if (call.is_operator()) running_operator = call.outer;
  if (call.outer == nullptr) remember_line_of_nodes(call.first_node);

  const c10::ArrayRef<const c10::IValue> outputs(function.outputs().data(),
                                                 function.outputs().size());
  if (outputs.empty() && !call.overwritten_input.empty()) report_overwritten_input(call);
  if (const at::Tensor* result = first_tensor(outputs, c10::kPrivateUse1)) {
    if (call.asks_for_float64 && result->scalar_type() == at::kFloat && !is_incidental_widening()) {
      runtime::report("silent-float32");
    }
    if (call.difference != nullptr && call.difference->did_apply(outputs)) {
      report_difference(*call.difference);
    }
    if (call.allocates) mark_uninitialised(*result);
  } else if (call.converts_npu_floats && first_tensor(outputs, c10::kCPU) != nullptr) {
    // Some of torch_npu's kernels fall back by hand. Those that only read sizes take integers.
    const at::Tensor& moved = outputs[0].toTensor();
    report_fallback(call, moved.numel() * moved.element_size());
  }
}

}  // namespace

void watch_operators() {
  at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                            .scopes({at::RecordScope::FUNCTION})
                            .needsInputs(true)
                            .needsOutputs(true));
}

}  // namespace npuport::observer
