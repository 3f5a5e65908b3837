// A graph is the list of tasks that its streams were given during capture. The order in which the
// host gave them respects every event between those streams, so a replay submits them to one.
#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "emulator/runtime/acl.h"
#include "emulator/runtime/findings.h"
#include "emulator/runtime/memory.h"
#include "emulator/runtime/stream.h"

namespace npuport::runtime {

class Graph : public std::enable_shared_from_this<Graph> {
 public:
  static constexpr const char* noun = "graph";

  /// How many of each stream's tasks come before some point of the capture.
  using Progress = std::map<const Stream*, size_t>;

  /// Starts capturing `origin`, and gives the new graph's handle.
  static void* begin(Stream& origin, CaptureMode mode);
  /// Ends the capture. Rejects it if `origin` has not waited for all the other streams' work.
  void end(Stream& origin);

  void* handle() const { return handle_; }
  bool capturing() const { return capturing_; }
  /// Whether the capture's mode forbids the calling thread to block on the device.
  bool binds_this_thread() const;

  void add(Stream& stream, Task task);
  Progress progress_of(Stream& stream);
  /// Makes `stream` wait for a point of the capture, which draws it into the capture.
  void join(Stream& stream, const Progress& point);
  Tasks tasks();

  /// Rejects a call that a capture cannot hold. Under --keep-going it runs what has been captured
  /// so far instead, so that the host reads the values it would outside a capture.
  void reject_call(std::string_view rule, const Fields& fields = {});
  void reject_host_wait();
  void reject_query();

 private:
  void* handle_ = nullptr;
  const Stream* origin_ = nullptr;
  CaptureMode mode_ = CaptureMode::global;
  const std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> capturing_{true};
  const AddressHold address_hold_;

  std::mutex mutex_;
  Tasks tasks_;
  size_t tasks_run_early_ = 0;
  std::map<std::shared_ptr<Stream>, Progress> streams_;
};

/// Rejects a call that blocks the host, if a capture's mode forbids it to this thread.
void check_blocking_call();

}  // namespace npuport::runtime
