#include "chips/limits.h"

#include <gmock/gmock.h>

#include "chips/table.h"

namespace npuport::chips {
namespace {

using testing::HasSubstr;

struct Given {
  int position;
  std::string_view dtype;
  std::vector<std::int64_t> sizes;
};

/// The rejection's message, or "" if the call passes.
std::string rejection(std::string_view name, std::string_view chip,
                      const std::vector<Given>& given) {
  std::vector<Input> inputs;
  inputs.reserve(given.size());
  for (const Given& one : given)
    inputs.push_back({one.position, Dtype::find(one.dtype), one.sizes});
  const auto found = OperatorLimits(name, find_chip(chip)).check(inputs);
  return found ? found->message() : "";
}

TEST(Limits, EveryRowLoadsAndAllowsItsOwnDtypes) {
  for (const Row& row : Table::get("operators/limits").rows()) {
    const Chip chip = find_chip(row.list("chips").front());
    ASSERT_TRUE(OperatorLimits(row.key(), chip).known()) << row.key();
    for (const std::string_view dtype : row.list("dtypes")) {
      EXPECT_TRUE(Dtype::find(dtype)->exists_on(chip)) << row.key() << " " << dtype;
    }
  }
}

TEST(Limits, AnUnknownOperatorTakesAllThatTheChipHas) {
  EXPECT_EQ(rejection("aclnnUnheardOf", "310p", {{0, "float64", {1, 1, 1, 1, 1, 1, 1, 1, 1}}}), "");
  EXPECT_THAT(rejection("aclnnUnheardOf", "310p", {{0, "bfloat16", {2}}}),
              HasSubstr("is bfloat16"));
}

TEST(Limits, AnEmptyTensorPasses) {
  EXPECT_NE(rejection("aclnnExpm1", "a2", {{0, "float64", {2, 1}}}), "");
  EXPECT_EQ(rejection("aclnnExpm1", "a2", {{0, "float64", {2, 0}}}), "");
}

TEST(Limits, PromotionGoesOnlyUpwards) {
  const Given single{1, "float32", {2, 2}};
  EXPECT_EQ(rejection("aclnnMseLoss", "a2", {{0, "int64", {2, 2}}, single}), "");
  EXPECT_EQ(rejection("aclnnMseLoss", "a2", {{0, "float64", {}}, single}), "");
  EXPECT_THAT(rejection("aclnnMseLoss", "a2", {{0, "float64", {2, 2}}, single}),
              HasSubstr("is float64"));
}

TEST(Limits, AProductChecksEachOperand) {
  EXPECT_THAT(rejection("aclnnMm", "a2", {{0, "int64", {2, 2}}, {1, "float32", {2, 2}}}),
              HasSubstr("is int64"));
}

TEST(Limits, AnArgumentMayHaveToFollowAnother) {
  const auto with_weight = [](std::string_view dtype) {
    return rejection("aclnnLayerNorm", "a2", {{0, "float16", {2, 8}}, {2, dtype, {8}}});
  };
  EXPECT_EQ(with_weight("float16"), "");
  EXPECT_EQ(with_weight("float32"), "");
  EXPECT_THAT(with_weight("bfloat16"), HasSubstr("float32, or float16 as input is, and it is bfl"));
}

TEST(Limits, ARangeOfRanksIsSpelledOut) {
  EXPECT_THAT(rejection("aclnnAvgPool2d", "a2", {{0, "float32", {2, 2}}}),
              HasSubstr("to have 3 or 4 dimensions, and it has 2"));
  EXPECT_THAT(rejection("aclnnGroupNorm", "a2", {{0, "float32", {2}}}),
              HasSubstr("to have 2 to 8 dimensions, and it has 1"));
}

}  // namespace
}  // namespace npuport::chips
