// CUDA's order among streams, on ACL. Written by npuport.
//
// On CUDA the null stream is torch's default stream, and it and the blocking streams wait for each
// other. ACL's null stream is not torch_npu's default, and no stream of ACL's waits for another.
// torch_npu also holds operators in a queue on the host, which a direct call would overtake.
#pragma once

#include <map>
#include <mutex>

#if defined(NPU_PORT_TORCH) && !defined(NPU_PORT_CPU)
#include <torch_npu/csrc/core/npu/NPUStream.h>
#endif

namespace npu_port {

constexpr unsigned blocking = 0, non_blocking = 1;

/// What stands for CUDA's null stream. To ask torch_npu for a stream empties its queue.
inline aclrtStream default_stream() {
#if defined(NPU_PORT_TORCH) && !defined(NPU_PORT_CPU)
  (void)c10_npu::getCurrentNPUStream().stream();  // Each stream may have a queue of its own.
  return c10_npu::getDefaultNPUStream().stream();
#else
  return nullptr;
#endif
}

inline aclrtStream or_default(aclrtStream stream) {
  const aclrtStream usual = default_stream();
  return stream ? stream : usual;
}

inline std::mutex streams_lock;
inline std::map<aclrtStream, int> blocking_streams;  ///< Each with its device.

inline bool is_capturing([[maybe_unused]] aclrtStream stream) {
#ifdef NPU_PORT_CPU
  return false;
#else
  aclmdlRICaptureStatus status{};
  aclmdlRI graph{};
  return aclmdlRICaptureGetInfo(stream, &status, &graph) == ACL_SUCCESS &&
         status != ACL_MODEL_RI_CAPTURE_STATUS_NONE;
#endif
}

/// The stream for work that the program gave to `stream`, once what CUDA puts before it is done.
inline aclrtStream in_order(aclrtStream stream) {
  const aclrtStream usual = default_stream();
  if (!stream) stream = usual;
  std::unique_lock<std::mutex> lock(streams_lock);
  const std::map<aclrtStream, int> others = blocking_streams;
  lock.unlock();
  int current = 0;
  if (others.empty() || aclrtGetDevice(&current) != ACL_SUCCESS) return stream;
  for (const auto& [other, device] : others) {
    if (device == current && (stream == usual || stream == other) && !is_capturing(other))
      (void)::aclrtSynchronizeStream(stream == usual ? other : usual);
  }
  return stream;
}

inline aclError create_stream(aclrtStream* stream, unsigned flags) {
  int device = 0;
  if (const aclError error = aclrtGetDevice(&device)) return error;
  if (const aclError error = ::aclrtCreateStream(stream)) return error;
  const std::lock_guard<std::mutex> lock(streams_lock);
  if (flags == blocking) blocking_streams[*stream] = device;
  return ACL_SUCCESS;
}

// ACL's calls, in that order.

inline aclError aclrtCreateStream(aclrtStream* stream) { return create_stream(stream, blocking); }

/// CUDA finishes a stream's work, where ACL wants it finished.
inline aclError aclrtDestroyStream(aclrtStream stream) {
  (void)::aclrtSynchronizeStream(stream);
  const std::lock_guard<std::mutex> lock(streams_lock);
  blocking_streams.erase(stream);
  return ::aclrtDestroyStream(stream);
}

inline aclError aclrtSynchronizeDevice() {
  default_stream();
  return ::aclrtSynchronizeDevice();
}
inline aclError aclrtSynchronizeStream(aclrtStream stream) {
  const aclrtStream usual = default_stream();
  return ::aclrtSynchronizeStream(stream && stream != usual ? stream : in_order(stream));
}
inline aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return ::aclrtStreamWaitEvent(or_default(stream), event);
}
inline aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return ::aclrtRecordEvent(event, in_order(stream));
}
inline aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc function, void* argument) {
  return ::aclrtLaunchHostFunc(in_order(stream), function, argument);
}
inline aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t size,
                                 aclrtMemcpyKind kind, aclrtStream stream) {
  return ::aclrtMemcpyAsync(to, room, from, size, kind, in_order(stream));
}
inline aclError aclrtMemsetAsync(void* to, size_t room, int value, size_t size,
                                 aclrtStream stream) {
  return ::aclrtMemsetAsync(to, room, value, size, in_order(stream));
}
#ifndef NPU_PORT_CPU
inline aclError aclrtMemcpy2dAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                   size_t width, size_t height, aclrtMemcpyKind kind,
                                   aclrtStream stream) {
  return ::aclrtMemcpy2dAsync(to, to_pitch, from, from_pitch, width, height, kind,
                              in_order(stream));
}
#endif

}  // namespace npu_port
