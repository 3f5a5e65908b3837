#pragma once

#include <cstddef>

namespace npuport::runtime {

enum class MemoryKind {
  pageable,  ///< Any host memory that we did not allocate.
  pinned,
  device,
  freed,  ///< Device memory that was freed while a graph may still point into it.
};

/// What kind of memory these bytes are. Throws Error if they start in an allocation of ours and
/// run past its end, or into a reserved range that is not mapped.
MemoryKind memory_kind(const void* address, size_t size);

/// While one of these lives, freed device memory keeps its addresses, though not its pages.
/// A graph that is replayed after its tensors were freed then gets a finding, not a crash.
class AddressHold {
 public:
  AddressHold();
  AddressHold(const AddressHold&) = delete;
  AddressHold& operator=(const AddressHold&) = delete;
  ~AddressHold();
};

/// Whether `address` is MemoryKind::freed. It takes no lock while there is no such memory.
bool is_freed(const void* address);

/// Stops watching these bytes for reads of what was never written.
void forget_uninitialised(const void* data, size_t size);

}  // namespace npuport::runtime
