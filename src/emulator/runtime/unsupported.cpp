// Functions that torch_npu binds or looks up, and that the emulator lacks. Each fails by name.
#include "emulator/runtime/runtime.h"

namespace npuport::runtime {
namespace {

Status lacks(const char* feature, const char* function) {
  return guarded([&] { not_emulated(std::string(feature) + " (" + function + ")"); });
}

constexpr const char* conditions = "A conditional node in a graph";
constexpr const char* core_limits = "Limiting a device's cores";
constexpr const char* dumping = "Dumping operator data";
constexpr const char* host_mapping = "Mapping host memory into a device";
constexpr const char* kernels = "Running a kernel compiled for the chip";
constexpr const char* profiling = "Profiling the device";
constexpr const char* sharing = "Sharing device memory or events between processes";

}  // namespace

#define NOT_EMULATED(feature, function) \
  NPUPORT_CANN_API Status function() { return lacks(feature, #function); }

NOT_EMULATED(conditions, aclmdlRICondHandleCreate)

NOT_EMULATED(core_limits, aclrtGetDeviceResLimit)
NOT_EMULATED(core_limits, aclrtSetDeviceResLimit)
NOT_EMULATED(core_limits, aclrtGetStreamResLimit)
NOT_EMULATED(core_limits, aclrtSetStreamResLimit)

NOT_EMULATED(dumping, aclmdlInitDump)
NOT_EMULATED(dumping, aclmdlSetDump)
NOT_EMULATED(dumping, aclmdlFinalizeDump)

NOT_EMULATED(host_mapping, aclrtHostRegister)

NOT_EMULATED(kernels, aclrtBinaryLoadFromData)
NOT_EMULATED(kernels, aclrtBinaryGetFunction)
NOT_EMULATED(kernels, aclrtGetFunctionAddr)
NOT_EMULATED(kernels, rtDevBinaryRegister)
NOT_EMULATED(kernels, rtFunctionRegister)
NOT_EMULATED(kernels, rtGetC2cCtrlAddr)
NOT_EMULATED(kernels, rtKernelLaunch)

NOT_EMULATED(profiling, aclprofInit)
NOT_EMULATED(profiling, aclrtGetDeviceUtilizationRate)
NOT_EMULATED(profiling, MsprofGetHashId)
NOT_EMULATED(profiling, MsprofReportAdditionalInfo)
NOT_EMULATED(profiling, MsprofReportApi)
NOT_EMULATED(profiling, MsprofReportCompactInfo)
NOT_EMULATED(profiling, MsprofSysCycleTime)

NOT_EMULATED(sharing, aclrtIpcGetEventHandle)
NOT_EMULATED(sharing, aclrtIpcOpenEventHandle)
NOT_EMULATED(sharing, aclrtIpcMemGetExportKey)
NOT_EMULATED(sharing, aclrtIpcMemImportByKey)
NOT_EMULATED(sharing, aclrtMemExportToShareableHandle)
NOT_EMULATED(sharing, aclrtMemImportFromShareableHandle)
NOT_EMULATED(sharing, aclrtMemSetPidToShareableHandle)

}  // namespace npuport::runtime
