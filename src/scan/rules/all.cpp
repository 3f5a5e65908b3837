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
  X(cuda_requirement) \
  X(cuda_image) \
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
  /* Devices. A rule for a larger pattern precedes those for its parts. */ \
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
  X(tensor_rank) \
  /* Advice. */ \
  X(unsupported_api) \
  X(sparse_tensor) \
  X(fusable) \
  X(sync_in_loop) \
  X(growing_cache) \
  /* Last, since it drops what the others have found. */ \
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

std::span<const Rule* const> all_rules() {
#define NPUPORT_ADDRESS(name) &rules::name::rule,
  static constexpr const Rule* all[] = {NPUPORT_RULES(NPUPORT_ADDRESS)};
  return all;
}

}  // namespace npuport::scan
