#include "base/message.h"

#include <gmock/gmock.h>

#include "base/registry.h"
#include "base/text.h"

namespace npuport {
namespace {

using List = std::vector<std::string>;

std::string formatted(std::string_view message, const Fields& fields, Lang lang = Lang::en) {
  const Phrase phrases[] = {{"one", {"first {a}", "甲 {a}"}}};
  return format_message({message, message}, phrases, fields, lang);
}

TEST(Message, JoinsListsInEachLanguage) {
  const Fields fields{{"a", List{"x", "y", "z"}}};
  EXPECT_EQ(formatted("{a}; {a:or}; {a:and}", fields), "x, y, z; x, y or z; x, y and z");
  EXPECT_EQ(formatted("{a:or}", fields, Lang::zh), "x、y 或 z");
}

TEST(Message, TakesTheFirstAlternativeWhoseFieldsAreSet) {
  EXPECT_EQ(formatted("{?{a} {b}|only {a}|none}.", {{"a", 1}, {"b", ""}}), "only 1.");
  EXPECT_EQ(formatted("{?{a}|none}{? ({b})}.", {{"a", List{}}}), "none.");
}

TEST(Message, RepeatsOverParallelLists) {
  const Fields fields{{"a", List{"0", "1"}}, {"b", List{"", "here"}}, {"c", "!"}};
  EXPECT_EQ(formatted("{*a|; |{a}{? at {b}}{c}}", fields), "0!; 1 at here!");
}

TEST(Message, IncludesPhrases) {
  EXPECT_EQ(formatted("{>one}, {@case}", {{"a", 1}, {"case", "one"}}, Lang::zh), "甲 1, 甲 1");
  EXPECT_EQ(formatted("{?{@case}|usual}", {}), "usual");
}

TEST(Message, NeverReadsAFieldAsATemplate) {
  EXPECT_EQ(formatted("{?{a}|none}", {{"a", "{b}|}"}, {"b", "no"}}), "{b}|}");
}

TEST(Registry, EveryTemplateIsWellFormedInBothLanguages) {
  for (const RuleInfo* rule : registered_rules()) {
    std::vector<Text> texts{rule->message};
    for (const Phrase& phrase : rule->phrases) texts.push_back(phrase.text);
    for (const Text text : texts) {
      EXPECT_FALSE(text.en.empty() || text.zh.empty()) << rule->name;
      for (const Lang lang : {Lang::en, Lang::zh}) {
        const std::string message = format_message(text, rule->phrases, {}, lang);
        EXPECT_FALSE(contains_any(message, {"{", "}", "|"})) << message;
      }
    }
  }
}

TEST(Registry, RejectsANameThatIsTakenOrUnknown) {
  EXPECT_THROW(register_rules(RuleSource::scan, {{.name = "rank-left"}}), std::invalid_argument);
  EXPECT_THROW(find_rule("unheard-of"), std::invalid_argument);
}

TEST(Diagnostic, IsOneLineOfJson) {
  const Diagnostic found{"rule", {R"(a\"b".py)", 3, 4}, {{"a", "two\nlines"}, {"b", List{"设备"}}}};
  EXPECT_EQ(to_json(found), R"({"rule": "rule", "file": "a\\\"b\".py", "line": 3, "end_line": 4, )"
                            R"("fields": {"a": "two\u000alines", "b": ["设备"]}})");
}

}  // namespace
}  // namespace npuport
