// A task group is a part of a graph that can be launched anew after capture, with other arguments.
// That is how a decoding graph gets each step's sequence lengths.
#include <utility>

#include "emulator/runtime/boundary.h"
#include "emulator/runtime/stream.h"

namespace npuport::runtime {
namespace {

class TaskGroup {
 public:
  void replace(Tasks tasks) {
    const std::lock_guard lock(mutex_);
    tasks_ = std::move(tasks);
  }

  void run(Stream& stream) {
    std::unique_lock lock(mutex_);
    const Tasks tasks = tasks_;
    lock.unlock();
    for (const Task& task : tasks) task.run(stream);
  }

  void* handle = nullptr;

 private:
  std::mutex mutex_;
  Tasks tasks_;
};

/// The graph owns its groups, so a handle dies with the graph.
struct GroupHandle {
  static constexpr const char* noun = "task group";
  std::weak_ptr<TaskGroup> group;
};

/// The group that each stream is updating.
struct Updates {
  std::mutex mutex;
  std::unordered_map<const Stream*, std::shared_ptr<TaskGroup>> by_stream;
};

}  // namespace

Status aclmdlRICaptureTaskGrpBegin(void* stream) {
  return guarded([&] {
    const auto captured = find_stream(stream);
    if (!captured->capture()) {
      throw Error(Status::invalid_argument, "A task group needs a stream that is being captured.");
    }
    captured->begin_diversion();
  });
}

Status aclmdlRICaptureTaskGrpEnd(void* stream, void** group) {
  return guarded([&] {
    void*& result = required(group);
    const auto captured = find_stream(stream);
    const std::shared_ptr<TaskGroup> made(new TaskGroup, [](TaskGroup* dead) {
      if (dead->handle != nullptr) handles<GroupHandle>().remove(dead->handle);
      delete dead;
    });
    made->replace(captured->end_diversion());
    captured->submit({"task group", [made](Stream& runner) { made->run(runner); }});
    result = made->handle =
        handles<GroupHandle>().add(std::make_shared<GroupHandle>(GroupHandle{made}));
  });
}

Status aclmdlRICaptureTaskUpdateBegin(void* stream, void* group) {
  return guarded([&] {
    const auto updater = find_stream(stream);
    auto updated = handles<GroupHandle>().get(group)->group.lock();
    updater->begin_diversion();
    auto& updates = immortal<Updates>();
    const std::lock_guard lock(updates.mutex);
    updates.by_stream[updater.get()] = std::move(updated);
  });
}

Status aclmdlRICaptureTaskUpdateEnd(void* stream) {
  return guarded([&] {
    const auto updater = find_stream(stream);
    auto& updates = immortal<Updates>();
    const std::lock_guard lock(updates.mutex);
    const auto update = updates.by_stream.extract(updater.get());
    if (update.empty()) throw Error(Status::invalid_argument, "The stream is updating no group.");
    Tasks tasks = updater->end_diversion();
    if (update.mapped()) update.mapped()->replace(std::move(tasks));
  });
}

}  // namespace npuport::runtime
