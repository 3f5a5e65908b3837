// What a ported file includes in the place of nccl.h. Written by npuport.
#pragma once

#include "npu_runtime.h"

#if defined(NPU_PORT_CUDA)
#include <nccl.h>

namespace npu_port {
inline ncclResult_t rank_count(ncclComm_t group, int* count) { return ncclCommCount(group, count); }
inline ncclResult_t own_rank(ncclComm_t group, int* rank) { return ncclCommUserRank(group, rank); }
inline const char* error_text(ncclResult_t error) { return ncclGetErrorString(error); }
}  // namespace npu_port
#elif defined(NPU_PORT_CPU)
#error "Collectives in C++ need an NPU, the emulator or a GPU."
#else
#include <hccl/hccl.h>

namespace npu_port {
inline HcclResult rank_count(HcclComm group, int* count) {
  return HcclGetRankSize(group, reinterpret_cast<uint32_t*>(count));
}
inline HcclResult own_rank(HcclComm group, int* rank) {
  return HcclGetRankId(group, reinterpret_cast<uint32_t*>(rank));
}
}  // namespace npu_port
#endif
