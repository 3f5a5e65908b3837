// Ascend's names, on CUDA. Written by npuport.
#pragma once

#define aclError cudaError_t
#define ACL_SUCCESS cudaSuccess
#define ACL_ERROR_RT_MEMORY_ALLOCATION cudaErrorMemoryAllocation
#define ACL_ERROR_RT_PARAM_INVALID cudaErrorInvalidValue
#define ACL_ERROR_RT_INVALID_DEVICEID cudaErrorInvalidDevice
#define ACL_ERROR_RT_NO_DEVICE cudaErrorNoDevice
#define ACL_ERROR_RT_FEATURE_NOT_SUPPORT cudaErrorNotSupported
#define ACL_ERROR_RT_INTERNAL_ERROR cudaErrorUnknown
#define aclrtGetLastError(a0) cudaGetLastError()
#define aclrtPeekAtLastError(a0) cudaPeekAtLastError()
#define aclrtSetDevice cudaSetDevice
#define aclrtGetDevice cudaGetDevice
#define aclrtSynchronizeDevice cudaDeviceSynchronize
#define aclrtDeviceCanAccessPeer cudaDeviceCanAccessPeer
#define aclrtDeviceEnablePeerAccess cudaDeviceEnablePeerAccess
#define aclrtDeviceDisablePeerAccess cudaDeviceDisablePeerAccess
#define aclrtDeviceGetStreamPriorityRange cudaDeviceGetStreamPriorityRange
#define aclrtMalloc(a0, a1, a2) cudaMalloc(a0, a1)
#define aclrtMallocHost(a0, a1) cudaMallocHost(a0, a1)
#define aclrtFreeHost cudaFreeHost
#define aclrtHostUnregister cudaHostUnregister
#define aclrtHostGetDevicePointer(a0, a1, a2) cudaHostGetDevicePointer(a1, a0, a2)
#define aclrtGetMemInfo(a0, a1, a2) cudaMemGetInfo(a1, a2)
#define aclrtMemcpy(a0, a1, a2, a3, a4) cudaMemcpy(a0, a2, a3, a4)
#define aclrtMemcpyAsync(a0, a1, a2, a3, a4, a5) cudaMemcpyAsync(a0, a2, a3, a4, a5)
#define aclrtMemcpy2d cudaMemcpy2D
#define aclrtMemcpy2dAsync(a0, a1, a2, a3, a4, a5, a6, a7) cudaMemcpy2DAsync(a0, a1, a2, a3, a4, a5, a6, a7)
#define aclrtMemset(a0, a1, a2, a3) cudaMemset(a0, a2, a3)
#define aclrtMemsetAsync(a0, a1, a2, a3, a4) cudaMemsetAsync(a0, a2, a3, a4)
#define aclrtMemcpyKind cudaMemcpyKind
#define ACL_MEMCPY_HOST_TO_HOST cudaMemcpyHostToHost
#define ACL_MEMCPY_HOST_TO_DEVICE cudaMemcpyHostToDevice
#define ACL_MEMCPY_DEVICE_TO_HOST cudaMemcpyDeviceToHost
#define ACL_MEMCPY_DEVICE_TO_DEVICE cudaMemcpyDeviceToDevice
#define ACL_MEMCPY_DEFAULT cudaMemcpyDefault
#define aclrtStream cudaStream_t
#define aclrtCreateStream cudaStreamCreate
#define aclrtDestroyStream cudaStreamDestroy
#define aclrtSynchronizeStream cudaStreamSynchronize
#define aclrtLaunchHostFunc cudaLaunchHostFunc
#define aclrtHostFunc cudaHostFn_t
#define aclrtStreamWaitEvent(a0, a1) cudaStreamWaitEvent(a0, a1)
#define aclrtEvent cudaEvent_t
#define aclrtCreateEvent cudaEventCreate
#define aclrtDestroyEvent cudaEventDestroy
#define aclrtSynchronizeEvent cudaEventSynchronize
#define aclrtEventElapsedTime cudaEventElapsedTime
#define ACL_EVENT_SYNC cudaEventDisableTiming
#define aclrtRecordEvent(a0, a1) cudaEventRecord(a0, a1)
#define aclmdlRICaptureBegin cudaStreamBeginCapture
#define aclmdlRICaptureMode cudaStreamCaptureMode
#define ACL_MODEL_RI_CAPTURE_MODE_GLOBAL cudaStreamCaptureModeGlobal
#define ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL cudaStreamCaptureModeThreadLocal
#define ACL_MODEL_RI_CAPTURE_MODE_RELAXED cudaStreamCaptureModeRelaxed
#define aclmdlRICaptureThreadExchangeMode cudaThreadExchangeStreamCaptureMode
#define aclmdlRI cudaGraph_t
#define aclmdlRICaptureEnd cudaStreamEndCapture
#define aclrtFree cudaFree
#define HcclComm ncclComm_t
#define HcclResult ncclResult_t
#define HCCL_SUCCESS ncclSuccess
#define HcclRootInfo ncclUniqueId
#define HcclDataType ncclDataType_t
#define HcclReduceOp ncclRedOp_t
#define HCCL_REDUCE_SUM ncclSum
#define HCCL_REDUCE_PROD ncclProd
#define HCCL_REDUCE_MAX ncclMax
#define HCCL_REDUCE_MIN ncclMin
#define HCCL_DATA_TYPE_INT8 ncclInt8
#define HCCL_DATA_TYPE_UINT8 ncclUint8
#define HCCL_DATA_TYPE_INT32 ncclInt32
#define HCCL_DATA_TYPE_UINT32 ncclUint32
#define HCCL_DATA_TYPE_INT64 ncclInt64
#define HCCL_DATA_TYPE_UINT64 ncclUint64
#define HCCL_DATA_TYPE_FP16 ncclFloat16
#define HCCL_DATA_TYPE_BFP16 ncclBfloat16
#define HCCL_DATA_TYPE_FP32 ncclFloat32
#define HCCL_DATA_TYPE_FP64 ncclFloat64
#define HcclGetRootInfo ncclGetUniqueId
#define HcclCommDestroy ncclCommDestroy
#define HcclGetCommAsyncError ncclCommGetAsyncError
#define HcclGroupStart ncclGroupStart
#define HcclGroupEnd ncclGroupEnd
#define HcclBroadcast ncclBcast
#define HcclRecv ncclRecv
#define HcclCommInitRootInfo(a0, a1, a2, a3) ncclCommInitRank(a3, a0, *(a1), a2)
#define HcclCommInitAll(a0, a1, a2) ncclCommInitAll(a2, a0, a1)
#define HcclAllReduce(a0, a1, a2, a3, a4, a5, a6) ncclAllReduce(a0, a1, a2, a3, a4, a5, a6)
#define HcclReduce(a0, a1, a2, a3, a4, a5, a6, a7) ncclReduce(a0, a1, a2, a3, a4, a5, a6, a7)
#define HcclReduceScatter(a0, a1, a2, a3, a4, a5, a6) ncclReduceScatter(a0, a1, a2, a3, a4, a5, a6)
#define HcclAllGather(a0, a1, a2, a3, a4, a5) ncclAllGather(a0, a1, a2, a3, a4, a5)
#define HcclSend(a0, a1, a2, a3, a4, a5) ncclSend(a0, a1, a2, a3, a4, a5)
#define asc_atomic_add atomicAdd
#define asc_atomic_sub atomicSub
#define asc_atomic_exch atomicExch
#define asc_atomic_max atomicMax
#define asc_atomic_min atomicMin
#define asc_atomic_inc atomicInc
#define asc_atomic_dec atomicDec
#define asc_atomic_cas atomicCAS
#define asc_atomic_and atomicAnd
#define asc_atomic_or atomicOr
#define asc_atomic_xor atomicXor
#define asc_syncthreads __syncthreads
#define asc_threadfence __threadfence
#define asc_threadfence_block __threadfence_block
#define asc_activemask __activemask
#define asc_shfl(...) __shfl_sync(0xffffffff, __VA_ARGS__)
#define asc_shfl_up(...) __shfl_up_sync(0xffffffff, __VA_ARGS__)
#define asc_shfl_down(...) __shfl_down_sync(0xffffffff, __VA_ARGS__)
#define asc_shfl_xor(...) __shfl_xor_sync(0xffffffff, __VA_ARGS__)
#define asc_ballot(...) __ballot_sync(0xffffffff, __VA_ARGS__)
#define asc_any(...) __any_sync(0xffffffff, __VA_ARGS__)
#define asc_all(...) __all_sync(0xffffffff, __VA_ARGS__)
#define asc_reduce_add(...) __reduce_add_sync(0xffffffff, __VA_ARGS__)
#define asc_reduce_max(...) __reduce_max_sync(0xffffffff, __VA_ARGS__)
#define asc_reduce_min(...) __reduce_min_sync(0xffffffff, __VA_ARGS__)
#define bfloat16_t __nv_bfloat16
#define bfloat16x2_t __nv_bfloat162
#define __haddx2 __hadd2
#define __hsubx2 __hsub2
#define __hmulx2 __hmul2
#define __hdivx2 __hdiv2
#define __hfmax2 __hfma2
#define __hmaxx2 __hmax2
#define __hminx2 __hmin2
#define __hnegx2 __hneg2
#define __habsx2 __habs2
