#include "emulator/runtime/groups.h"

#include "emulator/runtime/boundary.h"

namespace npuport::runtime {
namespace {

struct Groups {
  std::mutex mutex;
  std::unordered_map<std::string, std::weak_ptr<Group>> by_name;
};

}  // namespace

void list_group(const std::string& name, const std::shared_ptr<Group>& group) {
  auto& groups = immortal<Groups>();
  const std::lock_guard lock(groups.mutex);
  groups.by_name[name] = group;
}

std::shared_ptr<Group> find_group(const std::string& name) {
  auto& groups = immortal<Groups>();
  const std::lock_guard lock(groups.mutex);
  if (const auto found = groups.by_name.find(name); found != groups.by_name.end()) {
    if (auto group = found->second.lock()) return group;
  }
  throw Error(Status::operator_invalid_argument,
              "no communicator is named '" + name + "'; get_hccl_comm_name() gives a group's name");
}

}  // namespace npuport::runtime
