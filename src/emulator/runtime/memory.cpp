// Device memory and pinned memory. Both are anonymous mappings, which cost the host only the
// pages that are touched. Device memory moves into a SharedFile when it is exported.
#include "emulator/runtime/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <map>

#include "emulator/runtime/boundary.h"
#include "emulator/runtime/records.h"
#include "emulator/runtime/settings.h"
#include "emulator/runtime/shared_file.h"
#include "emulator/runtime/stand_ins.h"
#include "emulator/runtime/trace.h"

namespace npuport::runtime {
namespace {

enum class Use { device, pinned, reserved, freed };

struct Region {
  Use use;
  size_t size;
  int device;
  std::shared_ptr<SharedFile> file;  // If it is exported.
};

/// Memory that counts against a device and has no address until it is mapped into a reservation.
struct Pages {
  static constexpr const char* noun = "block of physical memory";
  size_t size;
  int device;
  bool is_imported = false;  // Then it counts in the process that made it.
  std::shared_ptr<SharedFile> file;
};

/// A usable part of a reservation.
struct Mapping {
  size_t size;
  std::weak_ptr<Pages> pages;
};

/// Gives the bytes' pages back to the host, and keeps their addresses.
void discard(void* address, size_t size) {
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
  if (mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
    throw std::bad_alloc();
}

uint64_t id_in(const char* key) { return std::strtoull(&required(key), nullptr, /*base=*/10); }

struct Memory {
  std::mutex mutex;
  std::map<std::byte*, Region, std::less<>> regions;
  std::map<std::byte*, Mapping, std::less<>> mapped;
  std::multimap<uint64_t, void*> imported;  // By the id of the exporter's file.
  std::map<int, uint64_t> in_use;           // By device.
  int holds = 0;
  std::atomic<bool> any_freed{false};

  /// The region that holds `address`, or the end.
  auto region_at(const void* address) {
    const auto* byte = static_cast<const std::byte*>(address);
    auto after = regions.upper_bound(byte);
    if (after == regions.begin()) return regions.end();
    const auto region = std::prev(after);
    return byte < region->first + region->second.size ? region : regions.end();
  }

  /// The region that starts at `address`.
  auto region_of(void* address, Use use) {
    const auto region = regions.find(static_cast<std::byte*>(address));
    if (region == regions.end() || region->second.use != use) {
      throw Error(Status::invalid_argument,
                  "The address does not start a live allocation of the kind that is needed.");
    }
    return region;
  }

  bool is_mapped(const std::byte* first, const std::byte* end) const {
    auto part = mapped.upper_bound(first);
    if (part == mapped.begin()) return false;
    for (--part; part != mapped.end() && part->first <= first && first < end; ++part) {
      first = std::max<const std::byte*>(first, part->first + part->second.size);
    }
    return first >= end;
  }

  uint64_t left_on(int device) {
    return settings().memory - std::min(settings().memory, in_use[device]);
  }

  void check_room(int device, size_t size) {
    const uint64_t left = left_on(device);
    if (estimating() ? !may_overcommit(in_use[device] + size) : size > left) {
      throw Error(Status::out_of_memory, "Device " + std::to_string(device) + " has " +
                                             std::to_string(left) + " bytes left, and " +
                                             std::to_string(size) + " are needed.");
    }
  }

  void charge(int device, size_t size) {
    record_memory_in_use(physical_device(device), in_use[device] + size);
    in_use[device] += size;
    // What moves to a device leaves a hole in the host's heap, which no later tensor will fill.
    constexpr size_t worth_trimming = size_t{16} << 20;
    if (size >= worth_trimming) malloc_trim(0);
  }

  void* add_region(const Region& region) {
    if (region.size == 0) throw Error(Status::invalid_argument, "Cannot allocate 0 bytes.");
    const int access = region.use == Use::reserved ? PROT_NONE : PROT_READ | PROT_WRITE;
    void* base =
        mmap(nullptr, region.size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) throw std::bad_alloc();
    regions.emplace(static_cast<std::byte*>(base), region);
    return base;
  }

  auto drop_region(decltype(regions)::iterator region) {
    munmap(region->first, region->second.size);
    return regions.erase(region);
  }

  void free_region(decltype(regions)::iterator found) {
    auto& [address, region] = *found;
    forget_uninitialised(address, region.size);
    if (holds == 0) {
      drop_region(found);
      return;
    }
    discard(address, region.size);
    region = {Use::freed, region.size, region.device};
    any_freed = true;
  }
};

/// Runs `body` on the process's memory, under its lock.
template <class Body>
auto with_memory(Body body) {
  auto& memory = immortal<Memory>();
  const std::lock_guard lock(memory.mutex);
  return body(memory);
}

template <class Body>
Status memory_call(Body body) {
  return guarded([&] { with_memory(body); });
}

}  // namespace

std::optional<Allocation> find_allocation(const void* address) {
  return with_memory([&](Memory& memory) -> std::optional<Allocation> {
    const auto found = memory.region_at(address);
    if (found == memory.regions.end()) return std::nullopt;
    const auto& [base, region] = *found;
    if (region.use != Use::device && region.use != Use::reserved) return std::nullopt;
    return Allocation{base, region.size, region.device};
  });
}

MemoryKind memory_kind(const void* address, size_t size) {
  return with_memory([&](Memory& memory) {
    const auto found = memory.region_at(address);
    if (found == memory.regions.end()) return MemoryKind::pageable;
    const auto& [base, region] = *found;
    const auto* first = static_cast<const std::byte*>(address);
    if (size > region.size - (first - base) ||
        (region.use == Use::reserved && !memory.is_mapped(first, first + size))) {
      throw Error(Status::invalid_argument,
                  "The " + std::to_string(size) + " bytes run past the end of their allocation.");
    }
    if (region.use == Use::pinned) return MemoryKind::pinned;
    return region.use == Use::freed ? MemoryKind::freed : MemoryKind::device;
  });
}

bool is_freed(const void* address) {
  return immortal<Memory>().any_freed && memory_kind(address, 0) == MemoryKind::freed;
}

AddressHold::AddressHold() {
  with_memory([](Memory& memory) { ++memory.holds; });
}

AddressHold::~AddressHold() {
  with_memory([](Memory& memory) {
    if (--memory.holds > 0) return;
    for (auto region = memory.regions.begin(); region != memory.regions.end();) {
      region = region->second.use == Use::freed ? memory.drop_region(region) : std::next(region);
    }
    memory.any_freed = false;
  });
}

Status aclrtMalloc(void** address, size_t size, int32_t /*policy*/) {
  return memory_call([&](Memory& memory) {
    void*& result = required(address);
    const int device = current_device();
    memory.check_room(device, size);
    result = memory.add_region({Use::device, size, device});
    memory.charge(device, size);
  });
}

NPUPORT_CANN_API Status aclrtMallocAlign32(void** address, size_t size, int32_t policy) {
  return aclrtMalloc(address, size, policy);
}

Status aclrtFree(void* address) {
  return memory_call([&](Memory& memory) {
    const auto found = memory.region_of(address, Use::device);
    memory.in_use[found->second.device] -= found->second.size;
    memory.free_region(found);
  });
}

Status aclrtMallocHost(void** address, size_t size) {
  return memory_call([&](Memory& memory) {
    void*& result = required(address);
    result = memory.add_region({Use::pinned, size});
  });
}

Status aclrtFreeHost(void* address) {
  return memory_call(
      [&](Memory& memory) { memory.drop_region(memory.region_of(address, Use::pinned)); });
}

Status aclrtGetMemInfo(int32_t /*kind*/, size_t* free, size_t* total) {
  return memory_call([&](Memory& memory) {
    required(total) = settings().memory;
    required(free) = memory.left_on(current_device());
  });
}

NPUPORT_CANN_API Status aclrtIpcMemGetExportKey(void* address, size_t /*size*/, char* key,
                                                size_t room, uint64_t /*flags*/) {
  return memory_call([&](Memory& memory) {
    Region& region = memory.region_of(address, Use::device)->second;
    if (!region.file) {
      const auto file = SharedFile::make(region.size);
      file->take_over(address, region.size);
      region.file = file;
    }
    const std::string text = std::to_string(region.file->id());
    if (text.size() >= room) throw Error(Status::invalid_argument, "The key does not fit.");
    std::fill_n(&required(key), room, '\0');
    text.copy(key, text.size());
  });
}

NPUPORT_CANN_API Status aclrtIpcMemImportByKey(void** address, const char* key,
                                               uint64_t /*flags*/) {
  return memory_call([&](Memory& memory) {
    void*& result = required(address);
    const auto file = SharedFile::open(id_in(key));
    result =
        file->map(memory.add_region({Use::device, file->size(), current_device()}), file->size());
    memory.imported.emplace(id_in(key), result);
  });
}

/// The exporter calls this too, just before it frees the memory.
NPUPORT_CANN_API Status aclrtIpcMemClose(const char* key) {
  return memory_call([&](Memory& memory) {
    if (const auto import = memory.imported.extract(id_in(key)))
      memory.free_region(memory.region_of(import.mapped(), Use::device));
  });
}

// The rest serves torch_npu's expandable segments.

NPUPORT_CANN_API Status aclrtMemGetAllocationGranularity(const void* /*properties*/,
                                                         int32_t /*option*/, size_t* bytes) {
  return guarded([&] { required(bytes) = size_t{2} << 20; });
}

Status aclrtReserveMemAddress(void** address, size_t size, size_t /*alignment*/, void* /*wanted*/,
                              uint64_t /*flags*/) {
  return memory_call([&](Memory& memory) {
    void*& result = required(address);
    // torch_npu tries this before it has set a device. Mapping gives the range its device.
    result = memory.add_region({Use::reserved, size, /*device=*/0});
  });
}

Status aclrtReleaseMemAddress(void* address) {
  return memory_call([&](Memory& memory) {
    const auto found = memory.region_of(address, Use::reserved);
    const auto part = memory.mapped.lower_bound(found->first);
    if (part != memory.mapped.end() && part->first < found->first + found->second.size) {
      throw Error(Status::invalid_argument, "A part of the reserved range is still mapped.");
    }
    memory.drop_region(found);
  });
}

Status aclrtMallocPhysical(void** pages, size_t size, const void* /*properties*/,
                           uint64_t /*flags*/) {
  return memory_call([&](Memory& memory) {
    void*& result = required(pages);
    const int device = current_device();
    memory.check_room(device, size);
    memory.charge(device, size);
    result = handles<Pages>().add(std::make_shared<Pages>(Pages{size, device}));
  });
}

Status aclrtFreePhysical(void* pages) {
  return memory_call([&](Memory& memory) {
    const auto freed = handles<Pages>().remove(pages);
    if (!freed->is_imported) memory.in_use[freed->device] -= freed->size;
  });
}

Status aclrtMapMem(void* address, size_t size, size_t /*offset*/, void* pages, uint64_t /*flags*/) {
  return memory_call([&](Memory& memory) {
    const auto block = handles<Pages>().get(pages);
    auto* first = static_cast<std::byte*>(address);
    const auto found = memory.region_at(address);
    if (found == memory.regions.end() || found->second.use != Use::reserved || size > block->size ||
        size > found->second.size - (first - found->first) ||
        mprotect(address, size, PROT_READ | PROT_WRITE) != 0) {
      throw Error(Status::invalid_argument, "The memory does not fit a reserved range there.");
    }
    found->second.device = block->device;
    if (block->file) block->file->map(address, size);
    memory.mapped[first] = {size, block};
  });
}

Status aclrtUnmapMem(void* address) {
  return memory_call([&](Memory& memory) {
    const auto part = memory.mapped.extract(static_cast<std::byte*>(address));
    if (part.empty()) throw Error(Status::invalid_argument, "Nothing is mapped at the address.");
    forget_uninitialised(address, part.mapped().size);
    discard(address, part.mapped().size);
  });
}

NPUPORT_CANN_API Status aclrtMemExportToShareableHandle(void* pages, int32_t /*kind*/,
                                                        uint64_t /*flags*/, uint64_t* id) {
  return memory_call([&](Memory& memory) {
    const auto block = handles<Pages>().get(pages);
    if (!block->file) {
      const auto file = SharedFile::make(block->size);
      for (const auto& [address, mapping] : memory.mapped) {
        if (mapping.pages.lock() == block) file->take_over(address, mapping.size);
      }
      block->file = file;
    }
    required(id) = block->file->id();
  });
}

/// Any process of the same user may import, listed or not.
NPUPORT_CANN_API Status aclrtMemSetPidToShareableHandle() { return Status::ok; }

NPUPORT_CANN_API Status aclrtMemImportFromShareableHandle(uint64_t id, int32_t device,
                                                          void** pages) {
  return guarded([&] {
    void*& result = required(pages);
    const auto file = SharedFile::open(id);
    result = handles<Pages>().add(
        std::make_shared<Pages>(Pages{file->size(), device, /*is_imported=*/true, file}));
  });
}

}  // namespace npuport::runtime
