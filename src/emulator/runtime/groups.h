// How an operator reaches other ranks. torch_npu gives it only the name of a communicator, and
// libhccl lists its communicators here under those names.
#pragma once

#include <vector>

#include "emulator/runtime/runtime.h"

#pragma GCC visibility push(default)
namespace npuport::runtime {

/// The ranks of a group, once all of them have come to the same operator.
struct Ranks {
  using Parcels = std::vector<std::vector<std::byte>>;

  int own;
  int count;
  /// Sends each rank its parcel, and blocks until it has the one that each sent here.
  std::function<Parcels(Parcels)> exchange;
};

class Group {
 public:
  virtual ~Group() = default;
  /// As launch(), but `work` runs in the background, in order with the group's collectives.
  virtual void launch_operator(void* stream, std::string_view name,
                               std::function<void(const Ranks&)> work) = 0;
};

void list_group(const std::string& name, const std::shared_ptr<Group>& group);

/// Throws Error if no live communicator has the name.
std::shared_ptr<Group> find_group(const std::string& name);

}  // namespace npuport::runtime
#pragma GCC visibility pop
