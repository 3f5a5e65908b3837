// torch_npu's names, on CUDA. Written by npuport.
#pragma once

#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>

#ifdef __CUDACC__
#include <ATen/cuda/Atomic.cuh>
#endif

namespace c10_npu {

using NPUEvent = at::cuda::CUDAEvent;
using NPUGuard = c10::cuda::CUDAGuard;
using NPUStream = c10::cuda::CUDAStream;
using NPUStreamGuard = c10::cuda::CUDAStreamGuard;
using OptionalNPUGuard = c10::cuda::OptionalCUDAGuard;
using OptionalNPUStreamGuard = c10::cuda::OptionalCUDAStreamGuard;

using c10::cuda::current_device;
using c10::cuda::device_count;
using c10::cuda::device_synchronize;
using c10::cuda::getStreamFromExternal;
using c10::cuda::getStreamFromPool;
using c10::cuda::set_device;
using c10::cuda::stream_synchronize;

inline NPUStream getCurrentNPUStream(c10::DeviceIndex device = -1) {
  return c10::cuda::getCurrentCUDAStream(device);
}
inline NPUStream getDefaultNPUStream(c10::DeviceIndex device = -1) {
  return c10::cuda::getDefaultCUDAStream(device);
}
inline void setCurrentNPUStream(NPUStream stream) { c10::cuda::setCurrentCUDAStream(stream); }

}  // namespace c10_npu
