// A group lets calls proceed together. Ours never block, so they do that anyway.
#include "emulator/collectives/grouping.h"

#include "emulator/collectives/boundary.h"

namespace npuport::collectives {
namespace {

struct OpenGroups {
  int depth = 0;
  void* stream = nullptr;
  std::vector<Bytes> sends;
  std::vector<Bytes> receives;
};

thread_local OpenGroups open_groups;

void end_group() {
  require(open_groups.depth > 0, "No group is open.");
  if (--open_groups.depth > 0) return;
  const OpenGroups own = std::exchange(open_groups, {});
  require(std::ranges::equal(own.sends, own.receives, {}, &Bytes::size, &Bytes::size),
          "What a rank sends to itself is not what it receives from itself.");
  for (size_t index = 0; index < own.sends.size(); ++index) {
    runtime::launch(own.stream, "HcclBatchSendRecv",
                    [from = own.sends[index], to = own.receives[index]] {
                      std::ranges::copy(from, to.begin());
                    });
  }
}

}  // namespace

void transfer_to_self(void* stream, bool receives, Bytes bytes) {
  require(open_groups.depth > 0, "A rank cannot send to itself, but in a batch or a group.");
  open_groups.stream = stream;
  (receives ? open_groups.receives : open_groups.sends).push_back(bytes);
}

void in_group(const std::function<void()>& body) {
  const OpenGroups before = open_groups;
  ++open_groups.depth;
  try {
    body();
  } catch (...) {
    open_groups = before;
    throw;
  }
  end_group();
}

NPUPORT_CANN_API Result HcclGroupStart() {
  ++open_groups.depth;
  return Result::ok;
}

NPUPORT_CANN_API Result HcclGroupEnd() { return answer(end_group); }

}  // namespace npuport::collectives
