#include "chips/condition.h"

#include <gtest/gtest.h>

#include <array>

#include "chips/table.h"
#include "chips/traits.h"

namespace npuport::chips {
namespace {

ArgumentValue sample_argument(std::string_view name) {
  static constexpr std::array<std::int64_t, 3> kSizes{2, 3, 80};
  if (name == "x") return TensorValue{.dtype = "int8", .format = 29, .sizes = kSizes};
  static constexpr std::array<std::int64_t, 2> kRow{1, 80};
  if (name == "row") return TensorValue{.dtype = "int8", .sizes = kRow};
  if (name == "window") return std::span<const std::int64_t>(kSizes);
  static constexpr std::array<std::int64_t, 4> kEnds{4, 4, 76, 0};
  if (name == "ends") return std::span<const std::int64_t>(kEnds);
  if (name == "layout") return std::string_view("BSH");
  if (name == "eps") return 0.5;
  if (name == "heads") return std::int64_t{5};
  return {};
}

std::optional<bool> holds(std::string_view text) { return evaluate(text, sample_argument).holds; }

TEST(Expression, ComputesAsPythonDoes) {
  for (const char* text : {"x.shape[-1] // heads == 16",
                           "1 + 2 * 3 == 7",
                           "(1 + 2) * 3 % 4 == 1",
                           "x.size == 480",
                           "x.dtype in ('int4', 'int8')",
                           "layout not in ('TND')",
                           "window[1] < 4",
                           "heads >= 5",
                           "x.ndim > 2 and x.format != 2",
                           "1 == 1 or 1 == 2 and 1 == 2",
                           "x.shape == x.shape",
                           "mask is None and x is not None",
                           "eps > 0 and 1 >= eps",
                           "len(window) == 3",
                           "min(window) + max(window) == 82",
                           "can_cast(x.dtype, 'float16')",
                           "len(x) == 1",
                           "excess(window, ends) == 5",
                           "excess(ends, window) == 2",
                           "eps * 4 == 2",
                           "expands_to(row, x)"}) {
    EXPECT_EQ(holds(text), true) << text;
  }
  for (const char* text : {"heads < 5", "heads > 5", "heads <= 4", "heads in (1, 2)", "eps == 0",
                           "can_cast('float16', x.dtype)", "expands_to(x, row)", "eps * 3 == 1"}) {
    EXPECT_EQ(holds(text), false) << text;
  }
}

TEST(Expression, IsUnknownUnlessTheKnownPartSettlesIt) {
  for (const char* text : {"mask.ndim == 2", "x.shape[3] > 0", "heads // 0 == 1",
                           "mask.ndim == 2 and heads == 5", "9223372036854775807 * 2 > 0"}) {
    EXPECT_EQ(holds(text), std::nullopt) << text;
  }
  EXPECT_EQ(holds("mask.ndim == 2 and heads == 4"), false);
  EXPECT_EQ(holds("mask.ndim == 2 or heads == 5"), true);
}

TEST(Expression, RejectsWhatItCannotRead) {
  for (const char* text :
       {"", "x.rank == 2", "heads<5", "(heads == 5", "heads == 5 5", "sum(window) == 1"}) {
    EXPECT_THROW(holds(text), std::invalid_argument) << text;
  }
}

TEST(Conditions, EveryRowCanBeRead) {
  for (const Row& row : Table::get("operators/conditions").rows()) {
    EXPECT_NO_THROW(holds(row["needs"]));
    EXPECT_NO_THROW(holds(row["when"].empty() ? "1" : row["when"]));
  }
}

TEST(Traits, HoldForTheChipsThatTheyList) {
  EXPECT_TRUE(has_trait(find_chip("910a"), "no_graph_capture"));
  EXPECT_FALSE(has_trait(find_chip("310p"), "no_graph_capture"));
  EXPECT_THROW(has_trait(find_chip("a2"), "wings"), std::out_of_range);
}

TEST(Collectives, ReduceWhatEachChipsHcclDoes) {
  const auto rejecting = [](std::string_view reduction) {
    std::string names;
    for (const Chip& chip : all_chips()) {
      if (Table::get("collectives").find(reduction, {.chip = chip}) != nullptr) {
        names += chip.name + " ";
      }
    }
    return names;
  };
  EXPECT_EQ(rejecting("int64"), "310p ");
  EXPECT_EQ(rejecting("int16"), "910a ");
  EXPECT_EQ(rejecting("int16 MAX"), "310p ");
  EXPECT_EQ(rejecting("bfloat16"), "310p 910a ");
  EXPECT_EQ(rejecting("bfloat16 PRODUCT"), "a2 a3 950 ");
  EXPECT_EQ(rejecting("float32 PRODUCT"), "");
}

TEST(Memory, IsWhatTorchSeesOfEachSoc) {
  EXPECT_EQ(find_chip("a2").memory >> 30, 60U);
  EXPECT_EQ(find_chip("Ascend910B4").memory >> 30, 29U);
}

}  // namespace
}  // namespace npuport::chips
