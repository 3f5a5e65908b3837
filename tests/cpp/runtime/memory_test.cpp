#include <array>

#include "fixture.h"

namespace npuport::runtime {
namespace {

TEST_F(Runtime, EachDeviceRunsOutOfItsOwnMemory) {
  void* block = nullptr;
  void* extra = nullptr;
  EXPECT_OK(aclrtMalloc(&block, device_memory, 0));
  EXPECT_EQ(aclrtMalloc(&extra, 1, 0), Status::out_of_memory);
  EXPECT_EQ(aclrtMalloc(&extra, SIZE_MAX, 0), Status::out_of_memory);

  EXPECT_OK(aclrtSetDevice(1));
  EXPECT_EQ(find_allocation(allocate(1)).value_or(Allocation{}).device, 1);
  EXPECT_OK(aclrtFree(block));
  EXPECT_OK(aclrtSetDevice(0));
  allocate(device_memory);
}

TEST_F(Runtime, OnlyTheStartOfALiveBlockCanBeFreed) {
  void* block = nullptr;
  int local = 0;
  EXPECT_OK(aclrtMalloc(&block, 64, 0));
  EXPECT_EQ(aclrtFree(nullptr), Status::invalid_argument);
  EXPECT_EQ(aclrtFree(&local), Status::invalid_argument);
  EXPECT_EQ(aclrtFree(static_cast<char*>(block) + 8), Status::invalid_argument);
  EXPECT_EQ(aclrtFreeHost(block), Status::invalid_argument);
  EXPECT_OK(aclrtFree(block));
  EXPECT_EQ(aclrtFree(block), Status::invalid_argument);
  EXPECT_FALSE(find_allocation(block));
  EXPECT_EQ(aclrtMemcpy(&local, 4, block, 4, CopyKind::device_to_host), Status::invalid_argument);
}

TEST_F(Runtime, ACopyMustHaveTheRightDirectionAndFit) {
  std::array<char, 16> host{"fifteen letters"};
  std::array<char, 16> back{};
  char* device = static_cast<char*>(allocate(16));
  EXPECT_THAT((std::vector{
                  aclrtMemcpy(device, 16, host.data(), 16, CopyKind::device_to_host),
                  aclrtMemcpy(device, 16, host.data(), 16, CopyKind::device_to_device),
                  aclrtMemcpy(device, 16, host.data(), 16, CopyKind::host_to_host),
                  aclrtMemcpy(device, 8, host.data(), 16, CopyKind::host_to_device),
                  aclrtMemcpy(device + 1, 16, host.data(), 16, CopyKind::host_to_device),
                  aclrtMemcpy(device, 16, nullptr, 16, CopyKind::host_to_device),
                  aclrtMemset(device + 1, 16, 0, 16),
                  aclrtMemset(nullptr, 16, 0, 16),
              }),
              testing::Each(Status::invalid_argument));

  EXPECT_OK(aclrtMemcpy(device, 16, host.data(), 16, CopyKind::host_to_device));
  EXPECT_OK(aclrtMemsetAsync(device, 16, '-', 7, stream));
  EXPECT_OK(aclrtMemcpyAsync(back.data(), 16, device, 16, CopyKind::device_to_host, stream));
  EXPECT_STREQ(back.data(), "------- letters");
}

TEST_F(Runtime, AReservedRangeIsUsableOnlyWhereItIsMapped) {
  constexpr size_t piece = size_t{2} << 20;
  void* range = nullptr;
  std::array<void*, 2> pages{};
  EXPECT_OK(aclrtReserveMemAddress(&range, 100 * device_memory, 0, nullptr, 0));
  char* base = static_cast<char*>(range);
  for (size_t index = 0; index < pages.size(); ++index) {
    EXPECT_EQ(aclrtMemset(base, 2 * piece, 1, 2 * piece), Status::invalid_argument);
    EXPECT_OK(aclrtMallocPhysical(&pages[index], piece, nullptr, 0));
    EXPECT_OK(aclrtMapMem(base + index * piece, piece, 0, pages[index], 0));
  }
  EXPECT_OK(aclrtMemset(base, 2 * piece, 1, 2 * piece));
  size_t free = 0;
  size_t total = 0;
  EXPECT_OK(aclrtGetMemInfo(0, &free, &total));
  EXPECT_EQ(total - free, 2 * piece);

  for (size_t index = 0; index < pages.size(); ++index) {
    EXPECT_EQ(aclrtReleaseMemAddress(range), Status::invalid_argument);
    EXPECT_OK(aclrtUnmapMem(base + index * piece));
    EXPECT_OK(aclrtFreePhysical(pages[index]));
  }
  EXPECT_OK(aclrtReleaseMemAddress(range));
}

}  // namespace
}  // namespace npuport::runtime
