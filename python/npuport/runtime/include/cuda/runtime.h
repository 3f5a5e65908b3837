// The port's runtime on CUDA, where all is as it was. Written by npuport.
#pragma once

#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include "names.h"

#define aclrtCreateEvent cudaEventCreate  // Stored ports call it.
#define __aicore__ __device__
#define __ubuf__ __shared__
#define NPU_SYNC_WARP() __syncwarp()
#define NPU_AFTER_SYNC(...) __VA_ARGS__

namespace npu_port {

using DeviceProperties = cudaDeviceProp;
using Graph = cudaGraphExec_t;

constexpr unsigned blocking = cudaStreamDefault, non_blocking = cudaStreamNonBlocking;
constexpr auto not_ready = cudaErrorNotReady;
constexpr auto core_count = cudaDevAttrMultiProcessorCount;
constexpr auto warp_size = cudaDevAttrWarpSize;
constexpr auto threads_per_block = cudaDevAttrMaxThreadsPerBlock;
constexpr auto shared_bytes = cudaDevAttrMaxSharedMemoryPerBlockOptin;
constexpr auto usual_shared_bytes = cudaDevAttrMaxSharedMemoryPerBlock;
constexpr auto core_shared_bytes = cudaDevAttrMaxSharedMemoryPerMultiprocessor;
constexpr auto capability_major = cudaDevAttrComputeCapabilityMajor;
constexpr auto capability_minor = cudaDevAttrComputeCapabilityMinor;
constexpr auto dynamic_shared_bytes = cudaFuncAttributeMaxDynamicSharedMemorySize;

inline void start() {}
inline const char* error_text(cudaError_t error) { return cudaGetErrorString(error); }
inline const char* error_name(cudaError_t error) { return cudaGetErrorName(error); }
inline cudaError_t device_count(int* count) { return cudaGetDeviceCount(count); }
inline cudaError_t reset_device() { return cudaDeviceReset(); }
inline cudaError_t create_stream(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithFlags(stream, flags);
}
inline cudaError_t query_stream(cudaStream_t stream) { return cudaStreamQuery(stream); }
inline cudaError_t query_event(cudaEvent_t event) { return cudaEventQuery(event); }
inline cudaError_t instantiate(Graph* instance, cudaGraph_t graph) {
  return cudaGraphInstantiateWithFlags(instance, graph, 0);
}
inline cudaError_t launch_graph(Graph instance, cudaStream_t stream) {
  return cudaGraphLaunch(instance, stream);
}
inline cudaError_t destroy_instance(Graph instance) { return cudaGraphExecDestroy(instance); }
inline cudaError_t destroy_graph(cudaGraph_t graph) { return cudaGraphDestroy(graph); }
inline cudaError_t device_properties(DeviceProperties* properties, int device) {
  return cudaGetDeviceProperties(properties, device);
}
inline cudaError_t device_attribute(int* value, cudaDeviceAttr attribute, int device) {
  return cudaDeviceGetAttribute(value, attribute, device);
}

template <class Kernel>
cudaError_t set_attribute(Kernel kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

}  // namespace npu_port
