#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "emulator/collectives/descriptor.h"
#include "emulator/collectives/rendezvous.h"
#include "emulator/runtime/groups.h"

namespace npuport::collectives {

/// One rank's end of a group. Its calls return at once: the work goes on in the background, and
/// what goes wrong there is thrown at whoever waits for the stream.
class Communicator : public runtime::Group, public std::enable_shared_from_this<Communicator> {
 public:
  static constexpr const char* noun = "communicator";

  /// Moves a collective's data, once all ranks have agreed on it.
  using Body = std::function<void(const Transport&)>;
  /// The tag for a Body's exchanges.
  static constexpr int data_tag = 1;

  Communicator(const Invitation& invitation, int rank, int size, std::string name);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(meeting_.members.size()); }
  int device() const { return device_; }
  const std::string& name() const { return name_; }

  /// Collectives run one at a time, in the order of their launches.
  void launch(void* stream, std::string_view function, Descriptor descriptor, Body body);
  void launch_operator(void* stream, std::string_view name,
                       std::function<void(const runtime::Ranks&)> work) override;
  /// A send or a receive waits for no other, so that two ranks may both send first.
  void transfer(void* stream, std::string_view function, Descriptor descriptor, int peer,
                Bytes bytes);
  /// Blocks until every rank has said that it moves to another device. Throws if one does not.
  void change_device(int device);

 private:
  using Job = std::shared_future<void>;

  /// Adds to a descriptor who has it and where.
  runtime::Place sign(Descriptor& descriptor) const;
  /// Runs `work` on a thread of its own, after the latest collective.
  Job start(const Descriptor& descriptor, const runtime::Place& place, bool is_collective,
            std::function<void()> work);
  /// Shows `own` to these ranks, which include ours, and throws if theirs do not match it.
  void agree(const Descriptor& own, const runtime::Place& place, const std::vector<int>& ranks,
             int tag);
  void agree_with_all(const Descriptor& own, const runtime::Place& place);
  int next_transfer_tag(int from, int to);
  Diagnostic lost_rank(const Lost& lost, const Descriptor& own);

  const int rank_;
  const int device_;
  const std::string name_;
  std::mutex mutex_;
  Meeting meeting_;
  Job latest_collective_;
  std::map<std::pair<int, int>, int> transfers_;
};

}  // namespace npuport::collectives
