// What every C entry point needs: checked result pointers and checked handles.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "emulator/runtime/acl.h"

namespace npuport::runtime {

/// What a caller's pointer points to. Throws Error if it is null.
template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) throw Error(Status::invalid_argument, "A required pointer is null.");
  return *pointer;
}

/// The process's one T. It is never destroyed, since torch_npu still calls us during exit.
template <class T>
T& immortal() {
  static T& object = *new T;
  return object;
}

/// A handle that has never been given out, for any kind of object. It is a number, not an
/// address, so a stale or foreign handle can never be taken for a live one.
inline void* new_handle() {
  static std::atomic<uintptr_t> next{0x10000};
  return reinterpret_cast<void*>(next += 16);  // NOLINT(performance-no-int-to-ptr)
}

/// The live objects of one kind, by handle. `T::noun` names the kind in messages.
template <class T>
class Handles {
 public:
  void* add(std::shared_ptr<T> object) {
    void* handle = new_handle();
    const std::lock_guard lock(mutex_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<T> get(void* handle) {
    const std::lock_guard lock(mutex_);
    return find(handle)->second;
  }

  std::shared_ptr<T> remove(void* handle) {
    const std::lock_guard lock(mutex_);
    return std::move(objects_.extract(find(handle)).mapped());
  }

  std::vector<std::shared_ptr<T>> all() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<T>> objects;
    objects.reserve(objects_.size());
    for (const auto& entry : objects_) objects.push_back(entry.second);
    return objects;
  }

 private:
  auto find(void* handle) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) {
      throw Error(Status::invalid_handle, std::string("The handle is not that of a live ") +
                                              T::noun + ": it is null, destroyed or foreign.");
    }
    return found;
  }

  std::mutex mutex_;
  std::unordered_map<void*, std::shared_ptr<T>> objects_;
};

template <class T>
Handles<T>& handles() {
  return immortal<Handles<T>>();
}

}  // namespace npuport::runtime
