// A chip and a dtype are added as docs/limits.md says, with no change to the code: this program
// links the knowledge base with a copy of data/ that has an invented one of each.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "chips/dtype.h"
#include "chips/embedded.h"
#include "chips/limits.h"
#include "chips/table.h"

namespace npuport::chips {
namespace {

std::map<std::string, std::string> read_data() {
  std::map<std::string, std::string> texts;
  for (const auto& file : std::filesystem::recursive_directory_iterator(NPUPORT_DATA)) {
    if (file.path().extension() != ".tsv") continue;
    std::ostringstream text;
    text << std::ifstream(file.path()).rdbuf();
    texts[file.path().lexically_relative(NPUPORT_DATA).replace_extension().string()] = text.str();
  }
  return texts;
}

void name_the_chip(std::string& table, const std::string& key) {
  const std::string start = "\n" + key + "\t";
  table.insert(table.find(start) + start.size(), "z9 ");
}

std::map<std::string, std::string> edited_data() {
  auto texts = read_data();
  texts["chips"] +=
      "z9\tAscendZ9A AscendZ9*\t48\tno\tyes\tno\tyes\tAtlas Z9 系列产品\tAtlas Z9\tascendz9\t"
      "AscendZ9\tAscendZ9A\t99\tinvented\n";
  name_the_chip(texts["collectives"], "float64");
  name_the_chip(texts["weight_formats"], "int8");
  texts["dtypes"] +=
      "float8_e3m4\tfp8_e3m4\t8\tfloating\tfloat8\t\t\tFP8_E3M4\t90\t346\t90\tno\tinvented\n";
  // What a regeneration would write for them.
  texts["operators/limits"] +=
      "aclnnAbs\tz9\t0\tself\tfloat32 float8_e3m4\tno\t\t\t0-8\t\t\tinvented\n";
  return texts;
}

bool rejects(std::string_view name, std::string_view chip, std::string_view dtype) {
  const std::vector<std::int64_t> sizes{2};
  const std::vector<Input> inputs{{0, Dtype::find(dtype), sizes}};
  return OperatorLimits(name, find_chip(chip)).check(inputs).has_value();
}

TEST(NewChip, IsFoundWithAllItsNames) {
  const Chip chip = find_chip("ascendz9pro");
  EXPECT_EQ(chip.name, "z9");
  EXPECT_EQ(chip.memory, std::uint64_t{48} << 30);
  EXPECT_TRUE(chip.fused_operators);
  EXPECT_EQ(chip.short_product, "Atlas Z9");
  EXPECT_THAT(chip.def_names(), testing::ElementsAre("ascendz9"));
  EXPECT_EQ(all_chips().back().soc, "AscendZ9A");
}

TEST(NewChip, HasItsOwnLimits) {
  EXPECT_FALSE(rejects("aclnnAbs", "z9", "float32"));
  EXPECT_TRUE(rejects("aclnnAbs", "z9", "float16"));
  EXPECT_TRUE(rejects("aclnnUnheardOf", "z9", "bfloat16"));
  EXPECT_FALSE(rejects("aclnnUnheardOf", "z9", "float8_e5m2"));
}

TEST(NewChip, HasTheFactsOfItsCells) {
  const Target target{.chip = find_chip("z9")};
  EXPECT_NE(Table::get("collectives").find("float64", target), nullptr);
  EXPECT_EQ(Table::get("collectives").find("uint64", target), nullptr);
  EXPECT_NE(Table::get("weight_formats").find("int8", target), nullptr);
  EXPECT_EQ(Table::get("weight_formats").find("float16", target), nullptr);
}

TEST(NewDtype, IsFoundByEachSpellingAndCode) {
  const Dtype* dtype = Dtype::find("float8_e3m4");
  ASSERT_NE(dtype, nullptr);
  EXPECT_EQ(Dtype::spelled("DT_FP8_E3M4"), dtype);
  EXPECT_EQ(Dtype::with_code(&Dtype::acl_code, 90), dtype);
  EXPECT_EQ(Dtype::with_code(&Dtype::hccl_code, 90), dtype);
  EXPECT_EQ(Dtype::with_code(&Dtype::aten_code, 90), nullptr);
}

TEST(NewDtype, IsTakenOnlyByChipsThatHaveIt) {
  EXPECT_FALSE(rejects("aclnnAbs", "z9", "float8_e3m4"));
  EXPECT_TRUE(rejects("aclnnUnheardOf", "a2", "float8_e3m4"));
}

}  // namespace

std::span<const EmbeddedTable> embedded_tables() {
  static const auto texts = edited_data();
  static const auto tables = [] {
    std::vector<EmbeddedTable> views;
    views.reserve(texts.size());
    for (const auto& [name, text] : texts) views.push_back({name, text});
    return views;
  }();
  return tables;
}

}  // namespace npuport::chips
