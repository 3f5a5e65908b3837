// Tells the emulator's checks where torch's tensors lie. Written by npuport.
#pragma once

#include <torch_npu/csrc/core/npu/NPUCachingAllocator.h>

#pragma GCC visibility push(hidden)

namespace npu_port::host {

inline Tensors tensors_of_torch() {
  Tensors tensors;
  for (const auto& segment : c10_npu::NPUCachingAllocator::snapshot().segments) {
    const char* address = reinterpret_cast<const char*>(segment.address);
    tensors.pools.emplace_back(address, segment.total_size);
    for (const auto& block : segment.blocks) {
      if (block.active) tensors.live.emplace_back(address, block.requested_size);
      address += block.size;
    }
  }
  return tensors;
}

inline const bool lists_tensors = (list_tensors = tensors_of_torch) != nullptr;

}  // namespace npu_port::host

#pragma GCC visibility pop
