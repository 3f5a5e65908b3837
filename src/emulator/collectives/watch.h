// The call of torch.distributed that the calling thread is in. See watch.cpp.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace npuport::collectives {

class Communicator;

struct TorchCall {
  /// torch_npu runs a barrier as an all-reduce of one float.
  bool is_barrier = false;
  /// An all-gather's count before torch_npu pads it.
  std::optional<uint64_t> unpadded_count;

  /// Set by the collectives that it launches.
  std::shared_ptr<Communicator> communicator;
  std::vector<void*> streams;

  /// Null outside such a call.
  static TorchCall*& current();
};

}  // namespace npuport::collectives
