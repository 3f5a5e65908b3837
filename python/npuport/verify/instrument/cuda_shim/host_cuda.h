// CUDA, for the original's C++ in a reference run. Its kernels run on the host, in the SIMT
// executor.
//
// The executor is the one that a port carries. None of the port's rewriting is used.
#pragma once

#define NPU_PORT_CPU
#include <npu_random.h>

#include <cfloat>
#include <map>

#undef __global__  // host_nvcc.py finds the kernels by it.
#define __device__
#define __constant__
#define __noinline__
#define __ldg(address) (*(address))
#define __expf expf
#define __logf logf
#define __powf powf
#define __syncthreads() asc_syncthreads()
#define __syncwarp(...) NPU_SYNC_WARP()
#define __threadfence asc_threadfence
#define __ballot_sync(mask, ...) asc_ballot(__VA_ARGS__)
#define __shfl_sync(mask, ...) asc_shfl(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) asc_shfl_down(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) asc_shfl_up(__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) asc_shfl_xor(__VA_ARGS__)
#define atomicAdd asc_atomic_add
#define atomicAnd asc_atomic_and
#define atomicCAS asc_atomic_cas
#define atomicExch asc_atomic_exch
#define atomicMax asc_atomic_max
#define atomicMin asc_atomic_min
#define atomicOr asc_atomic_or
#define atomicSub asc_atomic_sub
#define gpuAtomicAdd asc_atomic_add
#define gpuAtomicAddNoReturn asc_atomic_add
using npu_port::curand_init;
using __half = half;
using __nv_bfloat16 = bfloat16_t;

using cudaStream_t = void*;
enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation };
using cudaError = cudaError_t;
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t error) {
  return error ? "out of memory" : "no error";
}

template <class T>
cudaError_t cudaMalloc(T** address, size_t size) {
  *address = static_cast<T*>(std::malloc(size));
  return *address || size == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}
inline cudaError_t cudaFree(void* address) {
  std::free(address);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind,
                              cudaStream_t = nullptr) {
  std::memmove(to, from, size);
  return cudaSuccess;
}
inline cudaError_t cudaMemset(void* to, int byte, size_t size, cudaStream_t = nullptr) {
  std::memset(to, byte, size);
  return cudaSuccess;
}
#define cudaMemcpyAsync cudaMemcpy
#define cudaMemsetAsync cudaMemset

#define AT_CUDA_CHECK(...) (void)(__VA_ARGS__)
#define C10_CUDA_CHECK(...) (void)(__VA_ARGS__)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() (void)0

namespace c10::cuda {

struct CUDAStream {
  operator cudaStream_t() const { return nullptr; }
  cudaStream_t stream() const { return nullptr; }
  void synchronize() const {}
};
inline CUDAStream getCurrentCUDAStream(int = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(int = -1) { return {}; }

struct CUDAGuard {
  template <class... Device>
  explicit CUDAGuard(const Device&...) {}
};
using OptionalCUDAGuard = CUDAGuard;

}  // namespace c10::cuda

namespace at::cuda {
using namespace c10::cuda;
}

namespace host_cuda {

[[gnu::used]] inline const char mark[] = "built with host_cuda.h";

/// host_nvcc.py writes `kernel<<<a, b>>>(x)` as `launch(CALL_OF_KERNEL, a, b)(x)`.
template <class Call>
auto launch(Call call, dim3 grid, dim3 block, size_t bytes = 0, cudaStream_t = nullptr) {
  return [=](auto... arguments) {
    npu_port::host::launch({"a kernel", "the original", 0}, {grid, block, bytes},
                           [=] { call(arguments...); });
  };
}

using Launcher = void (*)(const void* kernel, dim3 grid, dim3 block, void** addresses, size_t);
[[gnu::visibility("hidden")]] inline std::map<const void*, Launcher> launchers;

/// host_nvcc.py writes `(void*)kernel` as `address_of(kernel)`, which keeps its parameters' types.
template <class... Parameters>
void* address_of(void (*kernel)(Parameters...)) {
  void* const address = reinterpret_cast<void*>(kernel);
  launchers[address] = [](const void* same, dim3 grid, dim3 block, void** addresses, size_t bytes) {
    const auto call = reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(same));
    std::apply(launch(call, grid, block, bytes),
               std::tuple<Parameters...>{*static_cast<Parameters*>(*addresses++)...});
  };
  return address;
}

}  // namespace host_cuda

inline cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** addresses,
                                    size_t bytes = 0, cudaStream_t = nullptr) {
  const auto found = host_cuda::launchers.find(kernel);
  if (found == host_cuda::launchers.end())
    throw std::runtime_error("on the host, cudaLaunchKernel takes only `(void*)kernel`");
  found->second(kernel, grid, block, addresses, bytes);
  return cudaSuccess;
}
