#include "emulator/runtime/stream.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "emulator/runtime/boundary.h"
#include "emulator/runtime/findings.h"
#include "emulator/runtime/graph.h"

namespace npuport::runtime {
namespace {

std::atomic<int> stalled_streams{0};

/// A launch that waits its turn behind pending work. Whoever first needs its results runs it.
class Queued : public Pending {
 public:
  Queued(const Completions& earlier, std::function<void()> work)
      : earlier_(earlier.begin(), earlier.end()), work_(std::move(work)) {}

  bool ready() override {
    return std::ranges::all_of(earlier_, [](const auto& weak) {
      const auto completion = weak.lock();
      return !completion || completion->ready();
    });
  }

  void finish() override {
    for (const auto& weak : earlier_) {
      if (const auto completion = weak.lock()) completion->settle();
    }
    work_();
  }

 private:
  // The stream holds them until they are over.
  const std::vector<std::weak_ptr<Completion>> earlier_;
  const std::function<void()> work_;
};

}  // namespace

Task ordered_task(std::string_view name, std::function<void()> work) {
  return {std::string(name), [work = std::move(work)](Stream& stream) {
            stream.finish_pending();
            work();
          }};
}

Task queued_task(std::string_view name, std::function<void()> work) {
  return {std::string(name),
          [work = std::move(work)](Stream& stream) { stream.run_or_queue(work); }};
}

void Completion::settle() {
  const std::lock_guard lock(mutex_);
  if (finished_) return;
  try {
    pending_->finish();
    over_ = true;
  } catch (...) {
    failure_ = std::current_exception();
  }
  finished_ = true;
}

void Completion::finish() {
  settle();
  over_ = true;
  if (failure_) std::rethrow_exception(failure_);
}

bool try_finish(const Completions& completions) {
  if (!std::ranges::all_of(completions, &Completion::ready)) return false;
  for (const auto& completion : completions) completion->settle();
  return true;
}

void await(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  if (condition()) return;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      fail_at(current_place(), Status::timed_out, "endless-wait");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Stream::~Stream() {
  if (!stalled_.empty()) --stalled_streams;
}

void Stream::submit(Task task) {
  std::unique_lock lock(mutex_);
  if (diverted_) {
    diverted_->push_back(std::move(task));
  } else if (capture_) {
    const auto graph = capture_;
    lock.unlock();
    graph->add(*this, std::move(task));
  } else if (!stalled_.empty() || task.gate) {
    if (stalled_.empty() && task.gate()) {
      lock.unlock();
      return task.run(*this);
    }
    if (stalled_.empty()) ++stalled_streams;
    stalled_.push_back(std::move(task));
    lock.unlock();
    resume();  // Another thread may have opened the gate before it could see the stall.
  } else {
    lock.unlock();
    task.run(*this);
  }
}

void Stream::resume() {
  std::unique_lock lock(mutex_);
  if (std::exchange(resuming_, true)) return;
  while (!stalled_.empty() && (!stalled_.front().gate || stalled_.front().gate())) {
    // The task stays in the queue while it runs, so that new ones line up behind it.
    const Task& task = stalled_.front();
    std::exception_ptr failure;
    lock.unlock();
    try {
      task.run(*this);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!late_failure_) late_failure_ = failure;
    stalled_.pop_front();
    if (stalled_.empty()) --stalled_streams;
  }
  resuming_ = false;
}

bool Stream::any_stalled() { return stalled_streams > 0; }

void Stream::resume_all() {
  if (!any_stalled()) return;
  for (const auto& stream : handles<Stream>().all()) stream->resume();
}

bool Stream::is_stalled() {
  const std::lock_guard lock(mutex_);
  return !stalled_.empty();
}

void Stream::start(const Starter& starter) {
  std::unique_lock lock(mutex_);
  const auto queued = last_queued_.lock();
  lock.unlock();
  // A failure there is the stream's to report. This work still has peers that wait for it.
  add_pending(starter([queued] {
    if (queued) queued->settle();
  }));
}

void Stream::run_or_queue(const std::function<void()>& work) {
  Completions earlier = pending();
  if (std::ranges::all_of(earlier, &Completion::ready)) {
    finish_pending();
    return work();
  }
  std::unique_lock lock(mutex_);
  // The last queued launch stands for all that came before it.
  if (const auto last = std::ranges::find(earlier, last_queued_.lock()); last != earlier.end()) {
    earlier.erase(earlier.begin(), last);
  }
  lock.unlock();
  const auto queued = add_pending(std::make_shared<Queued>(earlier, work));
  lock.lock();
  last_queued_ = queued;
}

std::shared_ptr<Completion> Stream::add_pending(std::shared_ptr<Pending> pending) {
  const std::lock_guard lock(mutex_);
  return pending_.emplace_back(std::make_shared<Completion>(std::move(pending)));
}

Completions Stream::pending() {
  const std::lock_guard lock(mutex_);
  std::erase_if(pending_, [](const auto& completion) { return completion->is_over(); });
  return pending_;
}

void Stream::finish_pending() {
  for (const auto& completion : pending()) completion->finish();
}

void Stream::synchronize(std::chrono::milliseconds limit) {
  if (const auto graph = capture()) graph->reject_host_wait();
  await([&] { return !is_stalled(); }, limit);
  finish_pending();
  const std::lock_guard lock(mutex_);
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
}

bool Stream::idle() {
  if (const auto graph = capture()) graph->reject_query();
  return !is_stalled() && try_finish(pending());
}

std::shared_ptr<Graph> Stream::capture() {
  const std::lock_guard lock(mutex_);
  return capture_;
}

void Stream::set_capture(std::shared_ptr<Graph> graph) {
  const std::lock_guard lock(mutex_);
  if (capture_ && graph && capture_ != graph) {
    throw Error(Status::unsafe_in_capture, "Another graph is already capturing the stream.");
  }
  capture_ = std::move(graph);
}

void Stream::begin_diversion() {
  const std::lock_guard lock(mutex_);
  if (diverted_) throw Error(Status::invalid_argument, "The stream is already in a task group.");
  diverted_.emplace();
}

Tasks Stream::end_diversion() {
  const std::lock_guard lock(mutex_);
  if (!diverted_) throw Error(Status::invalid_argument, "The stream is in no task group.");
  Tasks tasks = std::move(*diverted_);
  diverted_.reset();
  return tasks;
}

void finish_pending(void* stream) { find_stream(stream)->finish_pending(); }

}  // namespace npuport::runtime
