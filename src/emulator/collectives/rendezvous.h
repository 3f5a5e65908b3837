// How the ranks of a new communicator find each other: at a TCPStore that the first of them opens.
#pragma once

#include <memory>
#include <vector>

#include "emulator/collectives/transport.h"
#include "emulator/runtime/runtime.h"

namespace npuport::collectives {

/// The start of an HcclRootInfo, which torch_npu carries from the first rank to the others.
struct Invitation {
  char address[64];
  uint16_t port;
};

/// Opens a meeting place.
Invitation invite();

struct Member {
  int world_rank;
  /// Where it last called a collective of this communicator.
  std::string place;
};

struct Meeting {
  std::vector<Member> members;
  std::unique_ptr<Transport> transport;
};

/// Waits for the other ranks and connects to them. Throws if one has left, or two share a device.
Meeting meet(const Invitation& invitation, int rank, int size);

}  // namespace npuport::collectives
