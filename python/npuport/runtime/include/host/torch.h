// torch_npu's names, on a host with no accelerator: all work is done at once. Written by npuport.
#pragma once

namespace c10_npu {

struct NPUStream {
  operator aclrtStream() const { return nullptr; }
  aclrtStream stream() const { return nullptr; }
  void synchronize() const {}
};

struct NPUEvent {
  explicit NPUEvent(unsigned = 0) {}
  void record(NPUStream = {}) {}
  void block(NPUStream) {}
  void synchronize() const {}
};

struct NPUGuard {
  template <class... Device>
  explicit NPUGuard(const Device&...) {}
};
using NPUStreamGuard = NPUGuard;
using OptionalNPUGuard = NPUGuard;
using OptionalNPUStreamGuard = NPUGuard;

inline NPUStream getCurrentNPUStream(int = -1) { return {}; }
inline NPUStream getDefaultNPUStream(int = -1) { return {}; }
inline NPUStream getStreamFromExternal(aclrtStream, int) { return {}; }
inline NPUStream getStreamFromPool(bool, int) { return {}; }
inline void setCurrentNPUStream(NPUStream) {}
inline c10::DeviceIndex current_device() { return 0; }
inline c10::DeviceIndex device_count() { return 1; }
inline void set_device(int) {}
inline void device_synchronize() {}
inline void stream_synchronize(aclrtStream) {}

}  // namespace c10_npu
