// Puts a ported kernel on an emulated stream. Ports that users have stored call these functions
// (npu_include/host/bounds.h), so their signatures are fixed.
#include <memory>

#include "chips/chip.h"
#include "emulator/runtime/runtime.h"

namespace npuport::simt {

using runtime::Status;

/// `run` gives the text of a fault, or null. `release` is called when the stream is done with
/// `job`.
NPUPORT_CANN_API Status npuport_simt_launch_v1(void* stream, const char* kernel, void* job,
                                               const char* (*run)(void*), void (*release)(void*)) {
  const std::shared_ptr<void> owned(job, release);
  return runtime::guarded([&] {
    if (!runtime::chip().simt) {
      runtime::reject(Status::not_supported, "refused-operator",
                      std::string(kernel) + " is a SIMT kernel, and " + runtime::chip().name +
                          " has no SIMT mode. That is allowed on 950.");
    }
    runtime::launch(stream, kernel, [owned, run] {
      if (const char* fault = run(owned.get())) throw runtime::Error(Status::internal, fault);
    });
  });
}

NPUPORT_CANN_API void npuport_simt_report_v1(const char* file, int line, const char* rule,
                                             const char* message) {
  runtime::guarded([&] { runtime::report_at({file, line}, rule, message); });
}

/// Gives the size of the device allocation that holds `address`, or 0, and its start.
NPUPORT_CANN_API size_t npuport_simt_allocation_v1(const void* address, const void** base) {
  const auto allocation = runtime::find_allocation(address);
  if (!allocation) return 0;
  *base = allocation->base;
  return allocation->size;
}

}  // namespace npuport::simt
