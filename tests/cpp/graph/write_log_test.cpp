#include "graph/write_log.h"

#include <gmock/gmock.h>

namespace npuport::graph {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Region view(int64_t offset, const std::vector<int64_t>& sizes,
            const std::vector<int64_t>& strides) {
  return {4, offset, sizes, strides};
}

TEST(Region, IsOneRunForAnyOrderOfDenseAxes) {
  EXPECT_EQ(view(0, {3, 5, 2}, {1, 6, 3}).runs().size(), 1U);
  EXPECT_EQ(view(0, {7, 4}, {0, 1}).runs().front().end, 16);
  EXPECT_EQ(view(1, {3, 2}, {4, 1}).runs().size(), 3U);
}

TEST(WriteLog, TellsInterleavedColumnsApart) {
  WriteLog log;
  EXPECT_THAT(log.read(view(0, {8}, {1})), IsEmpty());
  log.write(view(0, {4, 2}, {2, 1}), 0);
  log.write(view(1, {4}, {2}), 1);
  EXPECT_THAT(log.read(view(0, {4}, {2})), ElementsAre(0));
  EXPECT_THAT(log.read(view(2, {2}, {1})), ElementsAre(0, 1));
  log.write(view(0, {4}, {2}), 2);
  EXPECT_THAT(log.read(view(0, {8}, {1})), ElementsAre(1, 2));
}

TEST(WriteLog, LosesNoWriterOfAViewInTooManyPieces) {
  const int64_t count = Region::kMaxRuns + 1;
  WriteLog log;
  log.write(view(0, {2 * count}, {1}), 0);
  log.write(view(0, {count}, {2}), 1);
  EXPECT_THAT(log.read(view(1, {1}, {1})), ElementsAre(0, 1));
  EXPECT_THAT(log.read(view((2 * count) - 2, {1}, {1})), ElementsAre(0, 1));
  EXPECT_THAT(log.read(view((2 * count) - 1, {1}, {1})), ElementsAre(0));
}

}  // namespace
}  // namespace npuport::graph
