// Which of this machine's addresses the ranks meet at.
#pragma once

#include <cstdint>
#include <string>

namespace npuport::collectives {

/// The address at which a communicator's first rank waits for the others. It is a loopback address
/// unless the launcher's variables say that the job spans machines.
std::string meeting_address();

/// The address from which this machine reaches `host`, or HCCL_IF_IP if that is set.
std::string address_towards(const std::string& host);

bool is_loopback(const std::string& address);

struct BoundSocket {
  int descriptor;
  uint16_t port;
};

/// A TCP socket on a free port of this address. The caller owns it.
BoundSocket bind_free_port(const std::string& address);

/// An environment variable, or "".
std::string variable(const char* name);

}  // namespace npuport::collectives
