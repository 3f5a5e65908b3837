// The common part of ACL, on a host with no accelerator. Written by npuport.
#pragma once

#include <unistd.h>

#include <chrono>
#include <thread>

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = std::chrono::steady_clock::time_point*;
using aclrtHostFunc = void (*)(void*);

constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_RT_PARAM_INVALID = 1,
                   ACL_ERROR_RT_MEMORY_ALLOCATION = 2, ACL_ERROR_RT_INVALID_DEVICEID = 3,
                   ACL_ERROR_RT_NO_DEVICE = 4, ACL_ERROR_RT_FEATURE_NOT_SUPPORT = 5,
                   ACL_ERROR_RT_INTERNAL_ERROR = 6, ACL_ERROR_RT_STREAM_NOT_COMPLETE = 7;
enum {
  ACL_MEM_MALLOC_HUGE_FIRST,
  ACL_HBM_MEM,
  ACL_RT_THREAD_LEVEL,
  ACL_EVENT_SYNC,
  ACL_EVENT_TIME_LINE,
  ACL_DEVICE_INFO_VECTOR_CORE_NUM
};
enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE,
  ACL_MEMCPY_DEFAULT
};
enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE };
enum aclrtEventRecordedStatus { ACL_EVENT_RECORDED_STATUS_COMPLETE };

/// A call that has nothing to do here, or whose whole work is this expression.
#define NPU_HOST_CALL(signature, ...) \
  inline aclError signature {         \
    __VA_ARGS__;                      \
    return ACL_SUCCESS;               \
  }

NPU_HOST_CALL(aclInit(const char*))
NPU_HOST_CALL(aclrtGetLastError(int))
NPU_HOST_CALL(aclrtPeekAtLastError(int))
NPU_HOST_CALL(aclrtResetDevice(int))
NPU_HOST_CALL(aclrtSynchronizeDevice())
NPU_HOST_CALL(aclrtGetDevice(int* device), *device = 0)
NPU_HOST_CALL(aclrtGetDeviceCount(uint32_t* count), *count = 1)
NPU_HOST_CALL(aclGetDeviceCapability(int, int, int64_t* cores),
              *cores = std::thread::hardware_concurrency())
NPU_HOST_CALL(aclrtGetMemInfo(int, size_t* free, size_t* total),
              *free = sysconf(_SC_AVPHYS_PAGES) * getpagesize(),
              *total = sysconf(_SC_PHYS_PAGES) * getpagesize())

NPU_HOST_CALL(aclrtFree(void* address), std::free(address))
NPU_HOST_CALL(aclrtFreeHost(void* address), std::free(address))
NPU_HOST_CALL(aclrtMemcpy(void* to, size_t, const void* from, size_t size, aclrtMemcpyKind),
              std::memmove(to, from, size))
NPU_HOST_CALL(aclrtMemcpyAsync(void* to, size_t, const void* from, size_t size, aclrtMemcpyKind,
                               aclrtStream),
              std::memmove(to, from, size))
NPU_HOST_CALL(aclrtMemset(void* to, size_t, int value, size_t size), std::memset(to, value, size))
NPU_HOST_CALL(aclrtMemsetAsync(void* to, size_t, int value, size_t size, aclrtStream),
              std::memset(to, value, size))

NPU_HOST_CALL(aclrtCreateStream(aclrtStream* stream), *stream = nullptr)
NPU_HOST_CALL(aclrtDestroyStream(aclrtStream))
NPU_HOST_CALL(aclrtSynchronizeStream(aclrtStream))
NPU_HOST_CALL(aclrtStreamWaitEvent(aclrtStream, aclrtEvent))
NPU_HOST_CALL(aclrtStreamQuery(aclrtStream, aclrtStreamStatus* status),
              *status = ACL_STREAM_STATUS_COMPLETE)
NPU_HOST_CALL(aclrtLaunchHostFunc(aclrtStream, aclrtHostFunc function, void* argument),
              function(argument))

NPU_HOST_CALL(aclrtCreateEvent(aclrtEvent* event),
              *event = new std::chrono::steady_clock::time_point)
NPU_HOST_CALL(aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t), aclrtCreateEvent(event))
NPU_HOST_CALL(aclrtDestroyEvent(aclrtEvent event), delete event)
NPU_HOST_CALL(aclrtRecordEvent(aclrtEvent event, aclrtStream),
              *event = std::chrono::steady_clock::now())
NPU_HOST_CALL(aclrtSynchronizeEvent(aclrtEvent))
NPU_HOST_CALL(aclrtQueryEventStatus(aclrtEvent, aclrtEventRecordedStatus* status),
              *status = ACL_EVENT_RECORDED_STATUS_COMPLETE)
NPU_HOST_CALL(aclrtEventElapsedTime(float* ms, aclrtEvent start, aclrtEvent end),
              *ms = std::chrono::duration<float, std::milli>(*end - *start).count())

inline const char* aclGetRecentErrMsg() { return nullptr; }
inline aclError aclrtSetDevice(int device) {
  return device == 0 ? ACL_SUCCESS : ACL_ERROR_RT_INVALID_DEVICEID;
}
inline aclError aclrtMallocHost(void** address, size_t size) {
  return posix_memalign(address, 256, size) == 0 ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}
inline aclError aclrtMalloc(void** address, size_t size, int) {
  return aclrtMallocHost(address, size);
}
