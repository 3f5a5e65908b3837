// Functions that torch_npu binds or looks up, and that the emulator lacks. Each fails by name.
#include "emulator/runtime/boundary.h"

namespace npuport::runtime {
namespace {

Status lacks(const char* feature, const char* function) {
  return guarded([&] { not_emulated(std::string(feature) + " (" + function + ")"); });
}

constexpr const char* conditions = "A conditional node in a graph";
constexpr const char* dumping = "Dumping operator data";
constexpr const char* host_mapping = "Mapping host memory into a device";
constexpr const char* kernels = "Running a kernel compiled for the chip";
constexpr const char* profiling = "Profiling the device";

}  // namespace

#define NOT_EMULATED(feature, function) \
  NPUPORT_CANN_API Status function() { return lacks(feature, #function); }

NOT_EMULATED(conditions, aclmdlRICondHandleCreate)

NOT_EMULATED(dumping, aclmdlInitDump)
NOT_EMULATED(dumping, aclmdlSetDump)
NOT_EMULATED(dumping, aclmdlFinalizeDump)

NOT_EMULATED(host_mapping, aclrtHostMemMapCapabilities)
NOT_EMULATED(host_mapping, aclrtHostRegister)

/// An extension loads its kernels when it is imported, whether or not it will launch any.
NPUPORT_CANN_API Status aclrtBinaryLoadFromData(const void* /*data*/, size_t /*size*/,
                                                const void* /*options*/, void** binary) {
  return guarded([&] { required(binary) = new_handle(); });
}

NPUPORT_CANN_API Status aclrtBinaryUnLoad() { return Status::ok; }

NOT_EMULATED(kernels, aclrtBinaryGetFunction)
NOT_EMULATED(kernels, aclrtGetFunctionAddr)
NOT_EMULATED(kernels, rtDevBinaryRegister)
NOT_EMULATED(kernels, rtFunctionRegister)
NOT_EMULATED(kernels, rtGetC2cCtrlAddr)
NOT_EMULATED(kernels, rtKernelLaunch)

NOT_EMULATED(profiling, aclrtGetDeviceUtilizationRate)
NOT_EMULATED(profiling, MsprofGetHashId)
NOT_EMULATED(profiling, MsprofReportAdditionalInfo)
NOT_EMULATED(profiling, MsprofReportApi)
NOT_EMULATED(profiling, MsprofReportCompactInfo)
NOT_EMULATED(profiling, MsprofSysCycleTime)

}  // namespace npuport::runtime
