#include <algorithm>
#include <stdexcept>
#include <vector>

#include "scan/rule.h"

// clang-format off
#define NPUPORT_RULES(X) \
  /* What fails on any device. */ \
  X(syntax_error) \
  X(removed_api) \
  /* Libraries. */ \
  X(adapted_library) \
  X(cuda_library) \
  X(triton_kernel) \
  X(triton_for_nvidia) \
  X(cuda_requirement) \
  X(cuda_image) \
  X(gpu_allocation) \
  X(library_setting) \
  /* CUDA C++, and what builds it. */ \
  X(cuda_header) \
  X(cuda_kernel) \
  X(kernel_launch) \
  X(shared_memory) \
  X(dtype_dispatch) \
  X(tensor_device) \
  X(cuda_runtime) \
  X(cuda_cpp_library) \
  X(device_intrinsic) \
  X(device_limit) \
  X(inline_cuda) \
  X(cuda_extension) \
  X(cuda_build) \
  /* Devices. */ \
  X(device_option) \
  X(device_setting) \
  X(device_string) \
  X(device_test) \
  X(device_index) \
  X(legacy_tensor_type) \
  X(cuda_call) \
  X(cuda_probe) \
  X(device_selection) \
  X(capability_gate) \
  X(checkpoint_device) \
  X(pinned_memory) \
  X(implied_cuda) \
  X(cuda_environment) \
  X(lightning_accelerator) \
  X(other_runtime) \
  /* The runtime. */ \
  X(cuda_stream) \
  X(cuda_memory) \
  X(cuda_random) \
  X(cuda_amp) \
  X(cuda_graph) \
  X(cuda_profiler) \
  X(data_parallel) \
  X(torch_compile) \
  X(nvidia_tool) \
  X(cuda_only_api) \
  /* Several devices. */ \
  X(nccl_backend) \
  X(device_ids) \
  X(float64_collective) \
  /* Dtypes and shapes. */ \
  X(accidental_float64) \
  X(device_float64) \
  X(complex_rotary) \
  X(missing_dtype) \
  X(gelu_form) \
  X(ignored_dropout) \
  X(packed_sequence) \
  X(memory_format) \
  X(tensor_rank) \
  /* Advice. */ \
  X(unsupported_api) \
  X(sparse_tensor) \
  X(fusable) \
  X(sync_in_loop) \
  X(growing_cache) \
  /* What the project already guards. */ \
  X(cuda_fast_path)
// clang-format on

namespace npuport::scan {

namespace rules {
#define NPUPORT_DECLARE(name) \
  namespace name {            \
  extern const Rule rule;     \
  }
NPUPORT_RULES(NPUPORT_DECLARE)
}  // namespace rules

namespace {

/// Two rules whose order changes the result. The list above only gives the order of the manual.
struct Precedence {
  const Rule* first;  ///< Null for every other rule.
  const Rule* second;
};

constexpr Precedence precedences[] = {
    // The first redirects imports, and the second asks which were.
    {&rules::adapted_library::rule, &rules::cuda_library::rule},
    // The first replaces a larger pattern, whose parts the second would match.
    {&rules::cuda_kernel::rule, &rules::cuda_runtime::rule},
    {&rules::cuda_kernel::rule, &rules::device_intrinsic::rule},
    {&rules::cuda_kernel::rule, &rules::device_limit::rule},
    {&rules::shared_memory::rule, &rules::cuda_runtime::rule},
    {&rules::shared_memory::rule, &rules::device_intrinsic::rule},
    {&rules::shared_memory::rule, &rules::device_limit::rule},
    {&rules::device_option::rule, &rules::device_string::rule},
    {&rules::device_option::rule, &rules::nccl_backend::rule},
    {&rules::device_string::rule, &rules::cuda_probe::rule},
    {&rules::device_index::rule, &rules::device_selection::rule},
    // The first keeps an argument from the second.
    {&rules::other_runtime::rule, &rules::device_setting::rule},
    {&rules::other_runtime::rule, &rules::device_string::rule},
    {&rules::other_runtime::rule, &rules::device_test::rule},
    // Both may edit at one offset, where edits keep the order of their rules.
    {&rules::cuda_header::rule, &rules::cuda_kernel::rule},
    {&rules::kernel_launch::rule, &rules::cuda_runtime::rule},
    {&rules::tensor_device::rule, &rules::cuda_runtime::rule},
    {&rules::device_setting::rule, &rules::device_index::rule},
    // The second turns the others' matches into guarded code.
    {nullptr, &rules::cuda_fast_path::rule},
};

/// Keeps the given order wherever no precedence says otherwise.
std::vector<const Rule*> in_running_order(std::vector<const Rule*> waiting) {
  const auto is_ready = [&](const Rule* rule) {
    return std::ranges::none_of(precedences, [&](const Precedence& precedence) {
      if (precedence.second != rule) return false;
      return precedence.first ? std::ranges::count(waiting, precedence.first) > 0
                              : waiting.size() > 1;
    });
  };
  std::vector<const Rule*> ordered;
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if(waiting, is_ready);
    if (next == waiting.end()) throw std::logic_error("the precedences of the rules form a cycle");
    ordered.push_back(*next);
    waiting.erase(next);
  }
  return ordered;
}

}  // namespace

std::span<const Rule* const> all_rules() {
#define NPUPORT_ADDRESS(name) &rules::name::rule,
  static const std::vector<const Rule*> all = in_running_order({NPUPORT_RULES(NPUPORT_ADDRESS)});
  return all;
}

}  // namespace npuport::scan
