#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "emulator/runtime/acl.h"

#define EXPECT_OK(call) EXPECT_EQ(call, Status::ok) << aclGetRecentErrMsg()

namespace npuport::runtime {

constexpr size_t device_memory = size_t{64} << 20;

/// Device 0 of two, and a stream on it.
class Runtime : public testing::Test {
 protected:
  void SetUp() override {
    setenv("NPUPORT_DEVICES", "4", 1);
    setenv("ASCEND_RT_VISIBLE_DEVICES", "1,3", 1);
    setenv("NPUPORT_MEMORY", std::to_string(device_memory).c_str(), 1);
    EXPECT_OK(aclrtSetDevice(0));
    stream = new_stream();
  }

  void TearDown() override {
    for (void* made : streams_) EXPECT_OK(aclrtDestroyStream(made));
    for (void* block : blocks_) EXPECT_OK(aclrtFree(block));
  }

  void* new_stream() {
    EXPECT_OK(aclrtCreateStream(&streams_.emplace_back()));
    return streams_.back();
  }

  void* allocate(size_t size) {
    EXPECT_OK(aclrtMalloc(&blocks_.emplace_back(), size, 0));
    return blocks_.back();
  }

  static void* new_event() {
    void* event = nullptr;
    EXPECT_OK(aclrtCreateEventWithFlag(&event, 0));
    return event;
  }

  /// Launches work that adds `letter` to the trace.
  void trace_on(void* target, char letter) {
    launch(target, "trace", [this, letter] { trace += letter; });
  }

  void* stream = nullptr;
  std::string trace;

 private:
  std::vector<void*> streams_;
  std::vector<void*> blocks_;
};

}  // namespace npuport::runtime
