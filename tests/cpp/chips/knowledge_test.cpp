#include <gmock/gmock.h>

#include <stdexcept>

#include "chips/chip.h"
#include "chips/table.h"
#include "chips/version.h"

namespace npuport::chips {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Version, ReadsTheLeadingNumbers) {
  EXPECT_EQ(Version::parse("2.13.0+cpu"), (Version{{2, 13, 0}}));
  EXPECT_EQ(Version::parse("2.9.0.post2"), (Version{{2, 9, 0}}));
  EXPECT_EQ(Version::parse("8.2.RC1"), (Version{{8, 2, 0}}));
  EXPECT_EQ(Version::parse("2.14a0.7"), (Version{{2, 14, 0}}));
  EXPECT_LT(Version::parse("2.9"), Version::parse("2.13"));
  EXPECT_THROW(Version::parse("latest"), std::invalid_argument);
}

TEST(VersionRange, IncludesItsStartAndNotItsEnd) {
  const auto range = VersionRange::parse(">=2.1,<2.5");
  EXPECT_FALSE(range.contains(Version::parse("2.0.1")));
  EXPECT_TRUE(range.contains(Version::parse("2.1")));
  EXPECT_FALSE(range.contains(Version::parse("2.5")));
  EXPECT_TRUE(VersionRange::parse("").contains(Version::parse("99")));
  EXPECT_THROW(VersionRange::parse("==2.1"), std::invalid_argument);
  EXPECT_THROW(VersionRange::parse("<=2.1"), std::invalid_argument);
}

TEST(Table, FindsTheFactForTheChipAndTheRelease) {
  const Table table("facts",
                    "# A comment.\n"
                    "api\tverdict\tchips\ttorch\tsource\n"
                    "isin\tfalls back\t\t<2.3\treport\n"
                    "isin\trefused\t310p 910a\t>=2.9\tpage\n"
                    "isin\tworks\t\t\tpage\n");
  const auto verdict = [&](const Target& target) {
    return (*table.find("isin", target))["verdict"];
  };
  EXPECT_EQ(verdict({}), "works");
  EXPECT_EQ(verdict({.torch = Version::parse("2.2")}), "falls back");
  EXPECT_EQ(verdict({.chip = find_chip("910a")}), "refused");
  EXPECT_EQ(verdict({.chip = find_chip("910a"), .torch = Version::parse("2.8")}), "works");
  EXPECT_EQ(table.find_all("isin", {.chip = find_chip("310p")}).size(), 2U);
  EXPECT_EQ(table.find("stft", {}), nullptr);
}

TEST(Table, NamesTheLineOfABadRow) {
  const auto rejects = [](std::string_view text, const char* message) {
    EXPECT_THAT([&] { const Table table("t", text); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  };
  rejects("api\tsource\nadd\n", "data/t.tsv:2: has 1 cells, not 2");
  rejects("api\tsource\n\nadd\t\n", "data/t.tsv:3: names no source");
  rejects("api\nadd\n", "no column 'source'");
  rejects("api\ttorch\tsource\nadd\t2.1\tpage\n", "not a version range");
}

}  // namespace
}  // namespace npuport::chips
