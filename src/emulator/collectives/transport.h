// Moves and reduces bytes between the ranks of one communicator, over the Gloo inside torch.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <torch/csrc/distributed/c10d/Store.hpp>
#include <vector>

#include "emulator/collectives/types.h"

namespace c10d {
class Backend;
}

namespace npuport::collectives {

using Bytes = std::span<std::byte>;

struct Message {
  int peer;
  Bytes bytes;
};

/// Peers did not answer. Its text is Gloo's.
struct Lost : std::runtime_error {
  Lost(std::vector<int> peers, const std::string& cause)
      : std::runtime_error(cause), peers(std::move(peers)) {}
  /// Empty where Gloo does not say which.
  std::vector<int> peers;
};

/// Each call blocks, and throws Lost. Calls with different tags may run at once.
class Transport {
 public:
  /// Connects to the other ranks, and listens for them on `address` alone.
  Transport(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
            const std::string& address, std::chrono::milliseconds timeout);
  ~Transport();

  /// Sends and receives all these at once. What a rank sends to itself is copied.
  void exchange(std::span<const Message> sends, std::span<const Message> receives, int tag) const;
  void all_reduce(Bytes values, const ElementType& type, Reduction reduction) const;

 private:
  int rank_;
  c10::intrusive_ptr<c10d::Backend> gloo_;
};

}  // namespace npuport::collectives
