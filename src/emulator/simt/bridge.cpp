// Puts a ported kernel on an emulated stream. Ports that users have stored call these functions
// (npu_include/host/bounds.h), so their signatures are fixed.
#include <memory>

#include "chips/chip.h"
#include "emulator/runtime/findings.h"

namespace npuport::simt {

using runtime::Status;

/// `run` gives the text of a fault, or null. `release` is called when the stream is done with
/// `job`.
NPUPORT_CANN_API Status npuport_simt_launch_v1(void* stream, const char* kernel, void* job,
                                               const char* (*run)(void*), void (*release)(void*)) {
  const std::shared_ptr<void> owned(job, release);
  return runtime::guarded([&] {
    if (!runtime::chip().simt) {
      std::vector<std::string> allowing;
      for (const chips::Chip& chip : chips::all_chips()) {
        if (chip.simt) allowing.push_back(chip.name);
      }
      runtime::reject(Status::not_supported, "refused-operator",
                      {{"case", "simt"},
                       {"operator", kernel},
                       {"chip", runtime::chip().name},
                       {"chips", allowing}});
    }
    runtime::launch(stream, kernel, [owned, run] {
      if (const char* fault = run(owned.get())) throw runtime::Error(Status::internal, fault);
    });
  });
}

NPUPORT_CANN_API void npuport_simt_report_v1(const char* file, int line, const char* rule,
                                             const char* message) {
  runtime::guarded([&] { runtime::report_at({file, line}, rule, {{"detail", message}}); });
}

/// Gives the size of the device allocation that holds `address`, or 0, and its start.
NPUPORT_CANN_API size_t npuport_simt_allocation_v1(const void* address, const void** base) {
  const auto allocation = runtime::find_allocation(address);
  if (!allocation) return 0;
  *base = allocation->base;
  return allocation->size;
}

}  // namespace npuport::simt
