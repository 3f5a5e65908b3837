#include "emulator/collectives/network.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "emulator/runtime/runtime.h"

namespace npuport::collectives {
namespace {

struct Endpoint {
  int descriptor;
  std::string address;
  uint16_t port;
};

/// A socket on which `attach` (bind or connect) has succeeded, with its local end.
Endpoint open_socket(const std::string& host, const char* port, int type,
                     int (*attach)(int, const sockaddr*, socklen_t)) {
  const addrinfo hints{.ai_socktype = type};
  addrinfo* found = nullptr;
  const int failure = getaddrinfo(host.c_str(), port, &hints, &found);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::string cause = gai_strerror(failure);
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    const int descriptor = socket(entry->ai_family, type | SOCK_CLOEXEC, 0);
    sockaddr_storage storage{};
    auto* local = reinterpret_cast<sockaddr*>(&storage);
    socklen_t length = sizeof storage;
    char address[NI_MAXHOST];
    char service[NI_MAXSERV];
    if (descriptor >= 0 && attach(descriptor, entry->ai_addr, entry->ai_addrlen) == 0 &&
        getsockname(descriptor, local, &length) == 0 &&
        getnameinfo(local, length, address, sizeof address, service, sizeof service,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
      return {descriptor, address, static_cast<uint16_t>(std::stoi(service))};
    }
    cause = std::strerror(errno);
    if (descriptor >= 0) close(descriptor);
  }
  throw runtime::Error(runtime::Status::invalid_argument,
                       "The ranks cannot meet at " + host + ": " + cause +
                           ". Set HCCL_IF_IP to this machine's address.");
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string meeting_address() {
  const std::string master = variable("MASTER_ADDR");
  const std::string local_ranks = variable("LOCAL_WORLD_SIZE");
  if (!local_ranks.empty() && local_ranks == variable("WORLD_SIZE")) return "127.0.0.1";
  return address_towards(master.empty() || master == "localhost" ? "127.0.0.1" : master);
}

std::string address_towards(const std::string& host) {
  if (std::string chosen = variable("HCCL_IF_IP"); !chosen.empty()) return chosen;
  // Connecting a datagram socket only chooses a route. Nothing is sent.
  const Endpoint endpoint = open_socket(host, "9", SOCK_DGRAM, connect);
  close(endpoint.descriptor);
  return endpoint.address;
}

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

BoundSocket bind_free_port(const std::string& address) {
  const Endpoint endpoint = open_socket(address, "0", SOCK_STREAM, bind);
  return {endpoint.descriptor, endpoint.port};
}

}  // namespace npuport::collectives
