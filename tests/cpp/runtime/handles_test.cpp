#include <thread>

#include "fixture.h"

namespace npuport::runtime {
namespace {

using testing::HasSubstr;

TEST_F(Runtime, BadStreamsGetAnErrorCode) {
  void* destroyed = nullptr;
  EXPECT_OK(aclrtCreateStream(&destroyed));
  EXPECT_OK(aclrtDestroyStream(destroyed));
  int32_t local = 0;
  for (void* bad : {destroyed, new_event(), allocate(8), static_cast<void*>(&local)}) {
    EXPECT_EQ(aclrtSynchronizeStream(bad), Status::invalid_handle);
    EXPECT_EQ(aclrtStreamQuery(bad, &local), Status::invalid_handle);
    EXPECT_EQ(aclrtRecordEvent(new_event(), bad), Status::invalid_handle);
    EXPECT_EQ(aclmdlRICaptureBegin(bad, CaptureMode::global), Status::invalid_handle);
    EXPECT_EQ(guarded([&] { trace_on(bad, 'a'); }), Status::invalid_handle);
    EXPECT_EQ(aclrtDestroyStream(bad), Status::invalid_handle);
    EXPECT_THAT(aclGetRecentErrMsg(), HasSubstr("live stream"));
  }
  EXPECT_EQ(aclrtDestroyStream(nullptr), Status::invalid_handle);
  EXPECT_EQ(trace, "");
}

TEST_F(Runtime, OtherBadHandlesGetAnErrorCode) {
  void* destroyed = new_event();
  EXPECT_OK(aclrtDestroyEvent(destroyed));
  float time = 0;
  for (void* bad : {static_cast<void*>(nullptr), destroyed, stream, static_cast<void*>(&time)}) {
    EXPECT_EQ(aclrtRecordEvent(bad, stream), Status::invalid_handle);
    EXPECT_EQ(aclrtStreamWaitEvent(stream, bad), Status::invalid_handle);
    EXPECT_EQ(aclrtSynchronizeEvent(bad), Status::invalid_handle);
    EXPECT_EQ(aclrtEventElapsedTime(&time, bad, bad), Status::invalid_handle);
    EXPECT_EQ(aclrtDestroyEvent(bad), Status::invalid_handle);
    EXPECT_EQ(aclmdlRIExecuteAsync(bad, stream), Status::invalid_handle);
    EXPECT_EQ(aclmdlRIDestroy(bad), Status::invalid_handle);
    EXPECT_EQ(aclmdlRICaptureTaskUpdateBegin(stream, bad), Status::invalid_handle);
    EXPECT_EQ(aclrtSetCurrentContext(bad), Status::invalid_handle);
    EXPECT_EQ(aclrtFreePhysical(bad), Status::invalid_handle);
  }
}

TEST_F(Runtime, NullResultPointersGetAnErrorCode) {
  EXPECT_THAT((std::vector{
                  aclrtGetDevice(nullptr),
                  aclrtGetDeviceCount(nullptr),
                  aclrtGetCurrentContext(nullptr),
                  aclrtMalloc(nullptr, 8, 0),
                  aclrtMallocHost(nullptr, 8),
                  aclrtGetMemInfo(0, nullptr, nullptr),
                  aclrtCreateStream(nullptr),
                  aclrtStreamQuery(stream, nullptr),
                  aclrtLaunchHostFunc(stream, nullptr, nullptr),
                  aclrtCreateEventWithFlag(nullptr, 0),
                  aclrtQueryEventStatus(new_event(), nullptr),
                  aclrtValueWait(nullptr, 1, 0, stream),
                  aclmdlRICaptureGetInfo(stream, nullptr, nullptr),
                  aclmdlRICaptureThreadExchangeMode(nullptr),
              }),
              testing::Each(Status::invalid_argument));
}

TEST_F(Runtime, VisibleDevicesAreRenumbered) {
  uint32_t count = 0;
  EXPECT_OK(aclrtGetDeviceCount(&count));
  EXPECT_EQ(count, 2);
  EXPECT_EQ(physical_device(1), 3);
  EXPECT_EQ(aclrtSetDevice(2), Status::invalid_device);
  EXPECT_EQ(aclrtSetDevice(-1), Status::invalid_device);
}

TEST_F(Runtime, AThreadHasNoDeviceUntilItTakesAContext) {
  void* context = nullptr;
  EXPECT_OK(aclrtSetDevice(1));
  EXPECT_OK(aclrtGetCurrentContext(&context));
  std::jthread([&] {
    int32_t device = 0;
    EXPECT_EQ(aclrtGetDevice(&device), Status::no_context);
    EXPECT_OK(aclrtSetCurrentContext(context));
    EXPECT_EQ(current_device(), 1);
  });
}

}  // namespace
}  // namespace npuport::runtime
