#include "emulator/collectives/rendezvous.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "base/text.h"
#include "emulator/collectives/descriptor.h"
#include "emulator/collectives/local_ranks.h"
#include "emulator/collectives/network.h"
#include "emulator/runtime/boundary.h"

namespace npuport::collectives {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using StorePointer = c10::intrusive_ptr<c10d::Store>;

/// How long a meeting that must fail waits for the living, so that each of them learns why.
constexpr std::chrono::seconds grace = 10s;

int number_variable(const char* name, int otherwise) {
  const std::string text = variable(name);
  char* end = nullptr;
  const long number = std::strtol(text.c_str(), &end, 10);
  return !text.empty() && *end == '\0' ? static_cast<int>(number) : otherwise;
}

std::chrono::seconds timeout(const char* name, int otherwise) {
  const int seconds = number_variable(name, otherwise);
  return std::chrono::seconds(seconds > 0 ? seconds : otherwise);
}

/// The meeting places that this process has opened and not yet met at, by address and port.
struct Hosted {
  std::mutex mutex;
  std::map<std::pair<std::string, uint16_t>, StorePointer> stores;
};

StorePointer enter(const Invitation& invitation, std::chrono::seconds patience) {
  auto& hosted = runtime::immortal<Hosted>();
  {
    const std::lock_guard lock(hosted.mutex);
    if (auto own = hosted.stores.extract({invitation.address, invitation.port}))
      return own.mapped();
  }
  // The store was open before the invitation was sent, so if it does not answer, its host has left.
  const c10d::TCPStoreOptions options{
      .port = invitation.port, .waitWorkers = false, .timeout = std::min(patience, grace)};
  try {
    auto store = c10::make_intrusive<c10d::TCPStore>(invitation.address, options);
    store->setTimeout(patience);
    return store;
  } catch (const c10::DistError&) {
    raise({"rank-left", "The group's rank 0 has left before this rank's first collective."},
          runtime::current_place());
  }
}

/// What a rank says of itself on arrival.
struct Arrival {
  Descriptor descriptor;
  /// Two runs emulate two machines, even on one host.
  std::string machine;
};

std::string arrival_key(int rank) { return c10::str("arrival/", rank); }

void announce(c10d::Store& store, int rank, const Arrival& arrival) {
  std::string record(reinterpret_cast<const char*>(&arrival.descriptor.header),
                     sizeof(Descriptor::Header));
  store.set(arrival_key(rank), record + arrival.machine);
}

Arrival arrival_of(c10d::Store& store, int rank) {
  const std::string record = store.get_to_str(arrival_key(rank));
  Arrival arrival{.descriptor{}, .machine = record.substr(sizeof(Descriptor::Header))};
  std::memcpy(&arrival.descriptor.header, record.data(), sizeof(Descriptor::Header));
  return arrival;
}

enum class Wait { all_came, process_ended, timed_out };

Wait wait_for_all(c10d::Store& store, int size, bool on_one_machine,
                  std::chrono::seconds patience) {
  std::vector<std::string> keys;
  keys.reserve(size);
  for (int rank = 0; rank < size; ++rank) keys.push_back(arrival_key(rank));
  const auto deadline = Clock::now() + patience;
  const auto has_come = [&](const std::string& key) { return store.check({key}); };
  auto end_of_grace = Clock::time_point::max();
  while (!store.check(keys)) {
    if (const auto alive = on_one_machine ? too_few_local_ranks(size) : std::nullopt) {
      end_of_grace = std::min(end_of_grace, Clock::now() + grace);
      if (std::ranges::count_if(keys, has_come) >= *alive || Clock::now() > end_of_grace) {
        return Wait::process_ended;
      }
    }
    if (Clock::now() > deadline) return Wait::timed_out;
    std::this_thread::sleep_for(10ms);
  }
  return Wait::all_came;
}

Diagnostic absence(c10d::Store& store, int size) {
  std::vector<std::string> absent;
  std::vector<Descriptor> waiting;
  for (int rank = 0; rank < size; ++rank) {
    if (store.check({arrival_key(rank)})) {
      waiting.push_back(arrival_of(store, rank).descriptor);
    } else {
      absent.push_back(std::to_string(rank));
    }
  }
  Fields fields = fields_of(waiting);
  fields.insert({{"case", "absent"}, {"absent", absent}});
  return {"rank-left", {}, std::move(fields)};
}

std::optional<Diagnostic> shared_device(const std::vector<Arrival>& arrivals) {
  for (auto first = arrivals.begin(); first != arrivals.end(); ++first) {
    for (auto second = first + 1; second != arrivals.end(); ++second) {
      const Descriptor &one = first->descriptor, &other = second->descriptor;
      if (first->machine != second->machine || one.header.device != other.header.device) continue;
      Fields fields = fields_of(std::array{one, other});
      fields.insert({{"case", "shared"}, {"device", one.header.device}});
      return Diagnostic{"wrong-device", {}, std::move(fields)};
    }
  }
  return std::nullopt;
}

/// The store dies with its host's call, so the host lets the others finish reading first.
void leave(c10d::Store& store, bool is_host) {
  store.add("guests", -1);
  const auto deadline = Clock::now() + 5s;
  while (is_host && store.add("guests", 0) > 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

Invitation invite() {
  const std::string address = meeting_address();
  const BoundSocket socket = bind_free_port(address);
  auto store = c10::make_intrusive<c10d::TCPStore>(
      address, c10d::TCPStoreOptions{.port = socket.port,
                                     .isServer = true,
                                     .waitWorkers = false,
                                     .masterListenFd = socket.descriptor});
  Invitation invitation{.address{}, .port = socket.port};
  address.copy(invitation.address, sizeof invitation.address - 1);
  auto& hosted = runtime::immortal<Hosted>();
  const std::lock_guard lock(hosted.mutex);
  hosted.stores[{address, socket.port}] = std::move(store);
  return invitation;
}

Meeting meet(const Invitation& invitation, int rank, int size) {
  const auto patience = timeout("HCCL_CONNECT_TIMEOUT", 120);
  const runtime::Place place = runtime::current_place();
  const bool on_one_machine = is_loopback(invitation.address);
  const std::string address =
      on_one_machine ? invitation.address : address_towards(invitation.address);

  Arrival own{.descriptor{}, .machine = address + variable("NPUPORT_RECORDS")};
  own.descriptor.header.device = runtime::physical_device(runtime::current_device());
  own.descriptor.header.world_rank = number_variable("RANK", rank);
  own.descriptor.set_place(place);

  const StorePointer store = enter(invitation, patience);
  store->add("guests", 1);
  announce(*store, rank, own);

  Meeting meeting;
  std::optional<Diagnostic> fault;
  if (const Wait end = wait_for_all(*store, size, on_one_machine, patience);
      end == Wait::all_came) {
    std::vector<Arrival> arrivals;
    for (int other = 0; other < size; ++other) {
      const Descriptor& descriptor = arrivals.emplace_back(arrival_of(*store, other)).descriptor;
      meeting.members.push_back({descriptor.header.world_rank, descriptor.place()});
    }
    fault = shared_device(arrivals);
  } else {
    fault = absence(*store, size);
    if (end == Wait::timed_out) fault->fields.emplace("seconds", patience.count());
  }
  if (!fault) {
    meeting.transport =
        std::make_unique<Transport>(store, rank, size, address, timeout("HCCL_EXEC_TIMEOUT", 1800));
  }
  leave(*store, rank == 0);
  if (fault) raise(*fault, place);
  return meeting;
}

}  // namespace npuport::collectives
