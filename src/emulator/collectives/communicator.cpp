#include "emulator/collectives/communicator.h"

#include <ATen/record_function.h>

#include <numeric>
#include <thread>

#include "emulator/runtime/stand_ins.h"

namespace npuport::collectives {
namespace {

constexpr int descriptor_tag = 0;
constexpr int first_transfer_tag = 2;

class Running : public runtime::Pending {
 public:
  explicit Running(std::shared_future<void> job) : job_(std::move(job)) {}
  bool ready() override {
    return job_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  void finish() override { job_.get(); }

 private:
  const std::shared_future<void> job_;
};

/// The lengths go first, as a rank cannot know how much comes to it.
runtime::Ranks::Parcels exchange_parcels(const Transport& transport, runtime::Ranks::Parcels out) {
  const auto exchange = [&](auto& sent, auto& received) {
    std::vector<Message> sends, receives;
    for (int peer = 0; peer < std::ssize(sent); ++peer) {
      sends.push_back({peer, std::as_writable_bytes(std::span(sent[peer]))});
      receives.push_back({peer, std::as_writable_bytes(std::span(received[peer]))});
    }
    transport.exchange(sends, receives, Communicator::data_tag);
  };
  std::vector<std::array<size_t, 1>> lengths_out, lengths_in(out.size());
  for (const auto& parcel : out) lengths_out.push_back({parcel.size()});
  exchange(lengths_out, lengths_in);
  runtime::Ranks::Parcels in;
  for (const auto& [length] : lengths_in) in.emplace_back(length);
  exchange(out, in);
  return in;
}

}  // namespace

Communicator::Communicator(const Invitation& invitation, int rank, int size, std::string name)
    : rank_(rank),
      device_(runtime::current_device()),
      name_(std::move(name)),
      meeting_(meet(invitation, rank, size)) {}

void Communicator::launch(void* stream, std::string_view function, Descriptor descriptor,
                          Body body) {
  const runtime::Place place = sign(descriptor);
  runtime::launch_async(
      stream, function,
      [=, this, alive = shared_from_this(), body = std::move(body)](const auto& await_inputs) {
        return std::make_shared<Running>(
            start(descriptor, place, /*is_collective=*/true, [=, this] {
              await_inputs();
              agree_with_all(descriptor, place);
              body(*meeting_.transport);
            }));
      });
}

void Communicator::launch_operator(void* stream, std::string_view name,
                                   std::function<void(const runtime::Ranks&)> work) {
  if (runtime::estimating()) runtime::not_emulated(c10::str(name, " in an estimate"));
  Descriptor descriptor{{.kind = Kind::fused_operator}};
  name.copy(descriptor.header.operator_name.data(), descriptor.header.operator_name.size() - 1);
  launch(stream, name, descriptor, [this, work = std::move(work)](const Transport& transport) {
    work({rank_, size(), std::bind_front(exchange_parcels, std::cref(transport))});
  });
}

void Communicator::transfer(void* stream, std::string_view function, Descriptor descriptor,
                            int peer, Bytes bytes) {
  const runtime::Place place = sign(descriptor);
  const bool sends = descriptor.header.kind == Kind::send;
  const std::vector ends = sends ? std::vector{rank_, peer} : std::vector{peer, rank_};
  runtime::launch_async(
      stream, function, [=, this, alive = shared_from_this()](const auto& await_inputs) {
        const int tag = next_transfer_tag(ends[0], ends[1]);
        return std::make_shared<Running>(
            start(descriptor, place, /*is_collective=*/false, [=, this] {
              await_inputs();
              agree(descriptor, place, ends, tag);
              const std::vector<Message> message{{peer, bytes}}, none;
              meeting_.transport->exchange(sends ? message : none, sends ? none : message, tag + 1);
            }));
      });
}

void Communicator::change_device(int device) {
  Descriptor descriptor{{.kind = Kind::change_of_device}};
  const runtime::Place place = sign(descriptor);
  descriptor.header.device = device;
  start(descriptor, place, /*is_collective=*/true, [&] {
    agree_with_all(descriptor, place);
  }).get();
}

runtime::Place Communicator::sign(Descriptor& descriptor) const {
  runtime::Place place = runtime::current_place();
  descriptor.set_place(place);
  descriptor.header.world_rank = meeting_.members[rank_].world_rank;
  return place;
}

Communicator::Job Communicator::start(const Descriptor& descriptor, const runtime::Place& place,
                                      bool is_collective, std::function<void()> work) {
  std::promise<void> outcome;
  const Job job = outcome.get_future().share();
  const std::lock_guard lock(mutex_);
  // Detached, because a peer may never answer, and that must not keep this process from ending.
  std::thread([=, self = shared_from_this(), earlier = latest_collective_, work = std::move(work),
               outcome = std::move(outcome)]() mutable {
    const at::DisableRecordFunctionGuard unobserved;
    std::exception_ptr failure;
    try {
      if (earlier.valid()) earlier.wait();
      try {
        work();
      } catch (const Lost& lost) {
        raise(self->lost_rank(lost, descriptor), place);
      }
    } catch (...) {
      failure = std::current_exception();
    }
    // The process may end as soon as the outcome is known, so nothing of Gloo's may follow it.
    self.reset();
    failure ? outcome.set_exception(failure) : outcome.set_value();
  }).detach();
  if (is_collective) latest_collective_ = job;
  return job;
}

void Communicator::agree(const Descriptor& own, const runtime::Place& place,
                         const std::vector<int>& ranks, int tag) {
  std::vector<std::byte> packed = own.pack(size());
  std::vector inbox(ranks.size(), packed);
  std::vector<Message> sends, receives;
  for (size_t index = 0; index < ranks.size(); ++index) {
    sends.push_back({ranks[index], packed});
    receives.push_back({ranks[index], inbox[index]});
  }
  meeting_.transport->exchange(sends, receives, tag);

  std::vector<Descriptor> descriptors;
  for (size_t index = 0; index < ranks.size(); ++index) {
    const Descriptor& descriptor =
        descriptors.emplace_back(Descriptor::unpack(inbox[index], size()));
    const std::lock_guard lock(mutex_);
    meeting_.members[ranks[index]].place = descriptor.place();
  }
  if (const auto fault = disagreement(descriptors)) raise(*fault, place);
}

void Communicator::agree_with_all(const Descriptor& own, const runtime::Place& place) {
  std::vector<int> ranks(size());
  std::iota(ranks.begin(), ranks.end(), 0);
  agree(own, place, ranks, descriptor_tag);
}

/// Each transfer has two tags, for the descriptors and for the data. Both ends count alike.
int Communicator::next_transfer_tag(int from, int to) {
  const std::lock_guard lock(mutex_);
  int& number = transfers_[{from, to}];
  number = (number + 1) % (1 << 28);
  return first_transfer_tag + 4 * number + (from < to ? 0 : 2);
}

Diagnostic Communicator::lost_rank(const Lost& lost, const Descriptor& own) {
  const bool timed_out = std::string_view(lost.what()).find("Timed out") != std::string_view::npos;
  std::vector<std::string> ranks, places;
  const std::lock_guard lock(mutex_);
  for (const int peer : lost.peers) {
    ranks.push_back(std::to_string(meeting_.members[peer].world_rank));
    places.push_back(meeting_.members[peer].place);
  }
  Fields fields = fields_of({&own, 1});
  fields.insert(
      {{"how", timed_out ? "timed-out" : "left"}, {"lost", ranks}, {"lost_places", places}});
  return {"rank-left", {}, std::move(fields)};
}

}  // namespace npuport::collectives
