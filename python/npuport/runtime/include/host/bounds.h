// On the emulator, checks each address that a kernel touches. Written by npuport.
//
// The compiler's instrumentation for sanitizers calls the functions at the end of this file. A
// build without it (NPU_SIMT_CHECK=0) never does.
#pragma once

#include <link.h>
#include <pthread.h>

extern "C" {
aclError npuport_simt_launch_v1(void* stream, const char* kernel, void* job,
                                const char* (*run)(void*), void (*release)(void*));
void npuport_simt_report_v1(const char* file, int line, const char* rule, const char* message);
size_t npuport_simt_allocation_v1(const void* address, const void** base);
}

#pragma GCC visibility push(hidden)

namespace npu_port::host {

struct Extent {
  uintptr_t begin = 0;
  size_t size = 0;

  Extent() = default;
  Extent(const void* begin, size_t size) : begin(reinterpret_cast<uintptr_t>(begin)), size(size) {}
  NPU_UNCHECKED bool holds(uintptr_t address, size_t bytes = 1) const {
    return address - begin < size && address - begin + bytes <= size;
  }
};

/// torch cuts its tensors from larger allocations. In those, only the tensors may be touched.
struct Tensors {
  std::vector<Extent> pools;
  std::vector<Extent> live;
};

/// Set where the extension includes npu_torch.h.
inline Tensors (*list_tensors)() = nullptr;

inline Tensors live_tensors() {
#ifdef NPU_SIMT_CHECK
  if (list_tensors) return list_tensors();
#endif
  return {};
}

/// While it lives, it judges the accesses of the kernel on this core.
class Bounds {
 public:
  static inline thread_local const Bounds* current = nullptr;

  Bounds(const Tensors& tensors, size_t dynamic_bytes, Block& block)
      : tensors_(tensors), dynamic_bytes_(dynamic_bytes), block_(block) {
    current = this;
  }

  /// No instrumented code may run here while `in_kernel` is set: it would come back here.
  NPU_UNCHECKED static void check(uintptr_t address, size_t size, const char* verb) {
    if (!in_kernel) return;
    const Bounds& self = *current;
    for (const Extent& known : self.recent_) {
      if (known.holds(address, size)) return;
    }
    in_kernel = false;
    self.recent_[self.misses_++ % remembered] = self.allowed_around(address, size, verb);
    in_kernel = true;
  }

 private:
  static constexpr size_t remembered = 12;

  /// The core's stack, and the code, constants and `__ubuf__` arrays of the extension.
  static const std::vector<Extent>& own_memory() {
    static thread_local const std::vector<Extent> extents = [] {
      std::vector<Extent> found;
      pthread_attr_t attributes;
      void* stack = nullptr;
      size_t size = 0;
      pthread_getattr_np(pthread_self(), &attributes);
      pthread_attr_getstack(&attributes, &stack, &size);
      pthread_attr_destroy(&attributes);
      found.emplace_back(stack, size);
      dl_iterate_phdr(add_if_ours, &found);
      return found;
    }();
    return extents;
  }

  static int add_if_ours(dl_phdr_info* library, size_t, void* list) {
    std::vector<Extent> parts;
    bool is_ours = false;
    for (int i = 0; i < library->dlpi_phnum; ++i) {
      const auto& part = library->dlpi_phdr[i];
      if (part.p_type == PT_LOAD)
        parts.emplace_back(reinterpret_cast<void*>(library->dlpi_addr + part.p_vaddr),
                           part.p_memsz);
      if (part.p_type != PT_TLS || !library->dlpi_tls_data) continue;
      // What lies on either side of the dynamic buffer, which has a size of its own.
      const char *begin = static_cast<char*>(library->dlpi_tls_data),
                 *rest = std::end(dynamic_shared);
      is_ours = Extent(begin, part.p_memsz).holds(reinterpret_cast<uintptr_t>(dynamic_shared));
      parts.emplace_back(begin, dynamic_shared - begin);
      parts.emplace_back(rest, begin + part.p_memsz - rest);
    }
    auto& found = *static_cast<std::vector<Extent>*>(list);
    if (is_ours) found.insert(found.end(), parts.begin(), parts.end());
    return is_ours;
  }

  __attribute__((noinline)) Extent allowed_around(uintptr_t address, size_t size,
                                                  const char* verb) const {
    const void* base = nullptr;
    const size_t allocated = npuport_simt_allocation_v1(reinterpret_cast<void*>(address), &base);
    const bool is_pooled = std::any_of(tensors_.pools.begin(), tensors_.pools.end(),
                                       [&](Extent pool) { return pool.holds(address); });
    const Extent own[] = {{dynamic_shared, dynamic_bytes_},
                          {block_.stack(), block_.stack() ? Block::stack_size : 0},
                          {base, is_pooled ? 0 : allocated}};
    for (const Extent& extent : own) {
      if (extent.holds(address, size)) return extent;
    }
    for (const std::vector<Extent>* list : {&own_memory(), &tensors_.live}) {
      for (const Extent& extent : *list) {
        if (extent.holds(address, size)) return extent;
      }
    }
    block_.fail("kernel-out-of-bounds", Block::thread_text() + " " + verb + " " +
                                            std::to_string(size) + " bytes " +
                                            whereabouts(address, allocated > 0));
  }

  std::string whereabouts(uintptr_t address, bool on_device) const {
    const auto offset_in = [&](Extent extent, const char* what) {
      return "at byte " + std::to_string(address - extent.begin) + " of " + what + " of " +
             std::to_string(extent.size) + " bytes";
    };
    if (Extent(dynamic_shared, sizeof dynamic_shared).holds(address))
      return offset_in({dynamic_shared, dynamic_bytes_}, "dynamic shared memory");
    Extent nearest;
    for (const Extent& tensor : tensors_.live) {
      if (tensor.begin <= address && tensor.begin > nearest.begin) nearest = tensor;
    }
    return on_device && nearest.size > 0 ? offset_in(nearest, "a tensor")
                                         : "outside the device's allocated memory";
  }

  const Tensors& tensors_;
  size_t dynamic_bytes_;
  Block& block_;
  mutable Extent recent_[remembered];
  mutable size_t misses_ = 0;
};

}  // namespace npu_port::host

#pragma GCC visibility pop

#ifdef NPU_SIMT_CHECK
#define NPU_HOOK extern "C" NPU_UNCHECKED __attribute__((used, visibility("hidden"))) inline void
#define NPU_ACCESS_HOOKS(size)                                                      \
  NPU_HOOK __asan_load##size##_noabort(void* at) {                                  \
    npu_port::host::Bounds::check(reinterpret_cast<uintptr_t>(at), size, "reads");  \
  }                                                                                 \
  NPU_HOOK __asan_store##size##_noabort(void* at) {                                 \
    npu_port::host::Bounds::check(reinterpret_cast<uintptr_t>(at), size, "writes"); \
  }
NPU_ACCESS_HOOKS(1)
NPU_ACCESS_HOOKS(2)
NPU_ACCESS_HOOKS(4)
NPU_ACCESS_HOOKS(8)
NPU_ACCESS_HOOKS(16)
NPU_HOOK __asan_loadN_noabort(void* at, long size) {
  npu_port::host::Bounds::check(reinterpret_cast<uintptr_t>(at), size, "reads");
}
NPU_HOOK __asan_storeN_noabort(void* at, long size) {
  npu_port::host::Bounds::check(reinterpret_cast<uintptr_t>(at), size, "writes");
}
NPU_HOOK __asan_handle_no_return() {}
NPU_HOOK __asan_before_dynamic_init(const void*) {}
NPU_HOOK __asan_after_dynamic_init() {}

/// An index past an array of known size, such as one in `__ubuf__`. `data` starts with its place.
NPU_HOOK __ubsan_handle_out_of_bounds(void* data, void* index) {
  using npu_port::host::Block;
  if (!npu_port::host::in_kernel) return;
  npu_port::host::in_kernel = false;
  Block::current().fail("kernel-out-of-bounds",
                        Block::thread_text() + " uses the index " +
                            std::to_string(static_cast<int>(reinterpret_cast<intptr_t>(index))) +
                            ", which is outside its array",
                        *static_cast<const npu_port::host::Place*>(data));
}
#endif
