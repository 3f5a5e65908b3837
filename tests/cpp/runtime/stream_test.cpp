#include <atomic>
#include <thread>

#include "fixture.h"

namespace npuport::runtime {
namespace {

/// Stands for a collective: it adds its letter to the trace when it is finished, or fails as '!'.
struct Transfer : Pending {
  std::string& trace;
  char letter;
  std::atomic<bool> arrived{false};

  Transfer(std::string& trace, char letter) : trace(trace), letter(letter) {}
  bool ready() override { return arrived; }
  void finish() override {
    if (letter == '!') throw Error(Status::timed_out, "The peer has left.");
    trace += letter;
  }
};

class Streams : public Runtime {
 protected:
  std::shared_ptr<Transfer> transfer_on(void* target, char letter) {
    auto transfer = std::make_shared<Transfer>(trace, letter);
    launch_async(target, "transfer", [transfer](const auto&) { return transfer; });
    return transfer;
  }

  void make_wait(void* waiter, void* other) {
    void* event = new_event();
    EXPECT_OK(aclrtRecordEvent(event, other));
    EXPECT_OK(aclrtStreamWaitEvent(waiter, event));
    EXPECT_OK(aclrtDestroyEvent(event));
  }

  void* capture(const std::function<void()>& body, CaptureMode mode = CaptureMode::global) {
    void* graph = nullptr;
    EXPECT_OK(aclmdlRICaptureBegin(stream, mode));
    body();
    EXPECT_OK(aclmdlRICaptureEnd(stream, &graph));
    return graph;
  }
};

TEST_F(Streams, PendingWorkHoldsUpOnlyWhatWaitsForIt) {
  void* side = new_stream();
  transfer_on(side, 'x');
  make_wait(side, stream);
  transfer_on(side, 'y');
  trace_on(stream, 'a');
  make_wait(stream, side);
  trace_on(stream, 'b');
  EXPECT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(trace, "axyb");
}

TEST_F(Streams, AnEventCoversOnlyTheWorkBeforeIt) {
  void* event = new_event();
  const auto first = transfer_on(stream, 'x');
  EXPECT_OK(aclrtRecordEvent(event, stream));
  transfer_on(stream, 'y');

  int32_t complete = 1;
  EXPECT_OK(aclrtQueryEventStatus(event, &complete));
  EXPECT_EQ(complete, 0);
  first->arrived = true;
  EXPECT_OK(aclrtQueryEventStatus(event, &complete));
  EXPECT_EQ(complete, 1);
  EXPECT_EQ(trace, "x");
  EXPECT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(trace, "xy");
}

TEST_F(Streams, ALaunchQueuesBehindPendingWorkAndBeforeTheNext) {
  transfer_on(stream, 'x');
  trace_on(stream, 'a');
  trace_on(stream, 'b');
  EXPECT_EQ(trace, "");
  std::function<void()> await_inputs;
  launch_async(stream, "transfer", [&](const auto& given) {
    await_inputs = given;
    return std::make_shared<Transfer>(trace, 'y');
  });
  await_inputs();
  EXPECT_EQ(trace, "xab");
  EXPECT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(trace, "xaby");
}

TEST_F(Streams, AFailureOfPendingWorkReachesEachWaiter) {
  void* event = new_event();
  transfer_on(stream, '!');
  EXPECT_OK(aclrtRecordEvent(event, stream));
  EXPECT_EQ(aclrtStreamWaitEvent(new_stream(), event), Status::timed_out);
  EXPECT_EQ(aclrtSynchronizeEvent(event), Status::timed_out);
  EXPECT_STREQ(aclGetRecentErrMsg(), "The peer has left.");
  EXPECT_OK(aclrtSynchronizeStream(stream));
}

TEST_F(Streams, AFlagStallsItsStreamAndThoseThatWaitForIt) {
  void* flag = allocate(8);
  void* follower = new_stream();
  EXPECT_OK(aclrtValueWait(flag, 1, 0, stream));
  trace_on(stream, 'b');
  make_wait(follower, stream);
  trace_on(follower, 'c');
  trace_on(nullptr, 'a');
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(follower, 1), Status::timed_out);

  const std::jthread writer(
      [&, other = new_stream()] { EXPECT_OK(aclrtValueWrite(flag, 1, 0, other)); });
  EXPECT_OK(aclrtSynchronizeStream(follower));
  EXPECT_EQ(trace, "abc");
}

TEST_F(Streams, AStalledFailureIsRaisedAtTheNextSynchronisation) {
  void* flag = allocate(8);
  EXPECT_OK(aclrtValueWait(flag, 1, 0, stream));
  launch(stream, "failing", [] { throw Error(Status::operator_internal, "Late."); });
  EXPECT_OK(aclrtValueWrite(flag, 1, 0, nullptr));
  EXPECT_EQ(aclrtSynchronizeStream(stream), Status::operator_internal);
}

TEST_F(Streams, AGraphReplaysItsStreamsInOrder) {
  void* side = new_stream();
  void* graph = capture([&] {
    trace_on(stream, 'a');
    make_wait(side, stream);
    transfer_on(side, 'x');
    make_wait(stream, side);
    trace_on(stream, 'b');
  });
  trace_on(side, '-');
  EXPECT_OK(aclmdlRIExecuteAsync(graph, nullptr));
  EXPECT_OK(aclmdlRIExecuteAsync(graph, stream));
  EXPECT_EQ(trace, "-axbaxb");
  EXPECT_OK(aclmdlRIDestroy(graph));
  EXPECT_EQ(aclmdlRIExecuteAsync(graph, stream), Status::invalid_handle);
}

TEST_F(Streams, ACaptureWithAnUnjoinedStreamIsRejected) {
  void* side = new_stream();
  void* graph = nullptr;
  EXPECT_OK(aclmdlRICaptureBegin(stream, CaptureMode::global));
  EXPECT_EQ(aclmdlRICaptureBegin(stream, CaptureMode::global), Status::unsafe_in_capture);
  make_wait(side, stream);
  trace_on(side, 'a');
  EXPECT_EQ(aclmdlRICaptureEnd(side, &graph), Status::invalid_argument);
  EXPECT_EQ(aclmdlRICaptureEnd(stream, &graph), Status::unsafe_in_capture);
  EXPECT_OK(aclmdlRIDestroy(graph));
  trace_on(side, 'b');
  EXPECT_EQ(trace, "b");
}

TEST_F(Streams, TheCaptureModeSaysWhichThreadsMayBlock) {
  void* block = allocate(8);
  const auto outcomes = [&](CaptureMode mode) {
    std::pair<bool, bool> allowed;
    const auto may_block = [&] { return aclrtMemset(block, 8, 0, 8) == Status::ok; };
    EXPECT_OK(aclmdlRIDestroy(capture(
        [&] {
          allowed.first = may_block();
          std::jthread([&] { allowed.second = may_block(); });
        },
        mode)));
    return allowed;
  };
  EXPECT_EQ(outcomes(CaptureMode::global), std::pair(false, false));
  EXPECT_EQ(outcomes(CaptureMode::thread_local_only), std::pair(false, true));
  EXPECT_EQ(outcomes(CaptureMode::relaxed), std::pair(true, true));
}

TEST_F(Streams, ATaskGroupCanBeReplacedUntilItsGraphIsDestroyed) {
  void* group = nullptr;
  void* graph = capture([&] {
    EXPECT_OK(aclmdlRICaptureTaskGrpBegin(stream));
    trace_on(stream, 'a');
    EXPECT_OK(aclmdlRICaptureTaskGrpEnd(stream, &group));
    trace_on(stream, '.');
  });
  EXPECT_OK(aclmdlRIExecuteAsync(graph, stream));
  EXPECT_OK(aclmdlRICaptureTaskUpdateBegin(stream, group));
  trace_on(stream, 'b');
  trace_on(stream, 'c');
  EXPECT_OK(aclmdlRICaptureTaskUpdateEnd(stream));
  EXPECT_OK(aclmdlRIExecuteAsync(graph, stream));
  EXPECT_EQ(trace, "a.bc.");

  EXPECT_OK(aclmdlRIDestroy(graph));
  EXPECT_EQ(aclmdlRICaptureTaskUpdateBegin(stream, group), Status::invalid_handle);
}

}  // namespace
}  // namespace npuport::runtime
