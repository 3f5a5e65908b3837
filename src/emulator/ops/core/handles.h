#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "emulator/runtime/runtime.h"

namespace npuport::ops {

/// Handles of all types count up from here, far from any address and any small number.
inline std::atomic<uintptr_t> last_handle = uintptr_t{1} << 62U;

/// The objects of one type that C callers hold. A handle is looked up and never followed, so a
/// null, destroyed or foreign one is an error and not a crash. No handle is issued twice.
template <class Object>
class Handles {
 public:
  static void* add(Object object) {
    auto shared = std::make_shared<Object>(std::move(object));
    const uintptr_t handle = ++last_handle;
    State& all = state();
    const std::scoped_lock lock(all.mutex);
    all.objects.emplace(handle, std::move(shared));
    return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
  }

  static std::shared_ptr<Object> get(const void* handle) {
    State& all = state();
    const std::scoped_lock lock(all.mutex);
    return find(all, handle)->second;
  }

  static std::shared_ptr<Object> remove(const void* handle) {
    State& all = state();
    const std::scoped_lock lock(all.mutex);
    return std::move(all.objects.extract(find(all, handle)).mapped());
  }

 private:
  struct State {
    std::mutex mutex;
    std::unordered_map<uintptr_t, std::shared_ptr<Object>> objects;
  };

  static State& state() {
    static auto* const all = new State;  // torch_npu still destroys handles while the process exits
    return *all;
  }

  static auto find(State& all, const void* handle) {
    const auto found = all.objects.find(reinterpret_cast<uintptr_t>(handle));
    if (found != all.objects.end()) return found;
    if (handle == nullptr) {
      throw runtime::Error(runtime::Status::operator_null_argument, "a handle is null");
    }
    throw runtime::Error(runtime::Status::operator_invalid_argument,
                         "a handle was destroyed, is of another type, or was never created");
  }
};

}  // namespace npuport::ops
