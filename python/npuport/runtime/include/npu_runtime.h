// What a ported file includes in the place of CUDA's headers. Written by npuport.
//
// The build chooses what it is for, with one of these macros:
//   NPU_PORT_ASCEND     an NPU, with CANN's compiler
//   NPU_PORT_EMULATOR   npuport's emulator, with the host's compiler
//   NPU_PORT_ROUTED     an NPU with no SIMT mode, real or emulated, with the host's compiler
//   NPU_PORT_CPU        a host with no accelerator
// With none it is for CUDA, so that the project's own build goes on working.
// An extension of torch also defines NPU_PORT_TORCH, so that its work is ordered with torch's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#if defined(NPU_PORT_ASCEND)
#include <acl/acl.h>
#include <simt_api/asc_bf16.h>
#include <simt_api/asc_fp16.h>
#include <simt_api/asc_simt.h>

#include "ascend/types.h"
#define NPU_SYNC_WARP() asc_threadfence_block()
#ifndef __forceinline__
#define __forceinline__ inline
#endif
#elif defined(NPU_PORT_EMULATOR) || defined(NPU_PORT_ROUTED)
#include <acl/acl.h>

#include "host/intrinsics.h"
#elif defined(NPU_PORT_CPU)
#include "host/acl.h"
#include "host/intrinsics.h"
#else
#define NPU_PORT_CUDA
#endif

#ifdef NPU_PORT_CUDA
#include "cuda/runtime.h"
#define NPU_CONSTANT __device__
#define NPU_LAUNCH_BOUNDS(...) __launch_bounds__(__VA_ARGS__)
#else
#include "npu_device.h"
#define NPU_CONSTANT
#define NPU_LAUNCH_BOUNDS(threads, ...) __launch_bounds__(threads)
#endif

#include "npu_launch.h"

#if defined(NPU_PORT_CUDA) ? defined(__CUDACC__) : 1
namespace npu_port {

/// The shared memory whose size the launch gave.
template <class T>
__aicore__ inline T* dynamic_ubuf() {
#ifdef NPU_PORT_HOST
  return reinterpret_cast<T*>(host::dynamic_shared);
#else
  extern __ubuf__ __attribute__((aligned(16))) char npu_bytes[];
  return reinterpret_cast<T*>(npu_bytes);
#endif
}

__aicore__ inline float2 to_float2(half2 pair) {
  return make_float2(__low2float(pair), __high2float(pair));
}
__aicore__ inline half2 both_halves(float x) {
  return __halves2half2(__float2half(x), __float2half(x));
}

}  // namespace npu_port
#endif
