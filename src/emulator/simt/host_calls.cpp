// The functions of ACL that ported host code calls, and that torch_npu does without.
#include "emulator/runtime/acl.h"

namespace npuport::runtime {

NPUPORT_CANN_API Status npuport_last_failure(bool forget);

NPUPORT_CANN_API Status aclrtGetLastError(int32_t /*level*/) { return npuport_last_failure(true); }
NPUPORT_CANN_API Status aclrtPeekAtLastError(int32_t /*level*/) {
  return npuport_last_failure(false);
}

NPUPORT_CANN_API Status aclrtCreateEvent(void** event) {
  constexpr uint32_t with_timing = 8;
  return aclrtCreateEventWithFlag(event, with_timing);
}

NPUPORT_CANN_API Status aclrtMemcpy2dAsync(std::byte* to, size_t to_pitch, const std::byte* from,
                                           size_t from_pitch, size_t width, size_t height,
                                           CopyKind kind, void* stream) {
  Status status = Status::ok;
  for (size_t row = 0; row < height && status == Status::ok; ++row) {
    status = aclrtMemcpyAsync(to + row * to_pitch, to_pitch, from + row * from_pitch, width, kind,
                              stream);
  }
  return status;
}

NPUPORT_CANN_API Status aclrtMemcpy2d(std::byte* to, size_t to_pitch, const std::byte* from,
                                      size_t from_pitch, size_t width, size_t height,
                                      CopyKind kind) {
  const Status status =
      aclrtMemcpy2dAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
  return status == Status::ok ? aclrtSynchronizeStream(nullptr) : status;
}

#define NOT_EMULATED(function)                       \
  NPUPORT_CANN_API Status function() {               \
    return guarded([] { not_emulated(#function); }); \
  }

NOT_EMULATED(aclrtDeviceDisablePeerAccess)
NOT_EMULATED(aclrtDeviceGetStreamPriorityRange)
NOT_EMULATED(aclrtHostGetDevicePointer)
NOT_EMULATED(aclrtHostUnregister)

}  // namespace npuport::runtime
