#include "emulator/runtime/stream.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "emulator/runtime/boundary.h"
#include "emulator/runtime/graph.h"

namespace npuport::runtime {
namespace {

std::atomic<int> stalled_streams{0};
thread_local Stream* running_stream = nullptr;

}  // namespace

Task ordered_task(std::string_view name, std::function<void()> work) {
  return {std::string(name), [work = std::move(work)](Stream& stream) {
            stream.finish_pending();
            work();
          }};
}

void Completion::finish() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(finished_, true)) {
    try {
      pending_->finish();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
}

bool Completion::succeeded() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock.owns_lock() && finished_ && !failure_;
}

bool try_finish(const Completions& completions) {
  if (!std::ranges::all_of(completions, &Completion::ready)) return false;
  for (const auto& completion : completions) completion->finish();
  return true;
}

void await(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  if (condition()) return;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      const std::string message = "A stream waits for an external event that is never recorded.";
      report("endless-wait", message);
      throw Error(Status::timed_out, message);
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
      return run(task);
    }
    if (stalled_.empty()) ++stalled_streams;
    stalled_.push_back(std::move(task));
    lock.unlock();
    resume();  // Another thread may have opened the gate before it could see the stall.
  } else {
    lock.unlock();
    run(task);
  }
}

void Stream::run(const Task& task) {
  struct Restore {
    Stream* outer;
    ~Restore() { running_stream = outer; }
  } const restore{std::exchange(running_stream, this)};
  task.run(*this);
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
      run(task);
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

void Stream::add_pending(std::shared_ptr<Pending> pending) {
  if (!pending) return;
  const std::lock_guard lock(mutex_);
  // A stream that is only ever waited for through events must not gather its past.
  std::erase_if(pending_, [](const auto& completion) { return completion->succeeded(); });
  pending_.push_back(std::make_shared<Completion>(std::move(pending)));
}

Completions Stream::pending() {
  const std::lock_guard lock(mutex_);
  return pending_;
}

void Stream::finish_pending() {
  for (const auto& completion : pending()) {
    std::exception_ptr failure;
    try {
      completion->finish();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    std::erase(pending_, completion);
    if (failure) std::rethrow_exception(failure);
  }
}

void Stream::synchronize(std::chrono::milliseconds limit) {
  if (const auto graph = capture()) graph->refuse_host_wait();
  await([&] { return !is_stalled(); }, limit);
  finish_pending();
  const std::lock_guard lock(mutex_);
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
}

bool Stream::idle() {
  if (const auto graph = capture()) graph->refuse_query();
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

void finish_pending(void* stream) {
  // In a replay, the task is not on the stream that it was captured from.
  if (running_stream != nullptr) return running_stream->finish_pending();
  find_stream(stream)->finish_pending();
}

}  // namespace npuport::runtime
