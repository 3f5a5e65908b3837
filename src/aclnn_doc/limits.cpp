#include "aclnn_doc/limits.h"

#include <charconv>

#include "aclnn_doc/doc.h"
#include "base/text.h"
#include "chips/dtype.h"

namespace npuport::aclnn_doc {
namespace {

constexpr int kMaxRank = 8;
const Words kAtMost = {"不超过", "不能超过", "不大于", "不高于", "小于等于", "≤"};

std::string without(std::string_view text, Words phrases) {
  std::string rest(text);
  for (const std::string_view phrase : phrases) rest = replaced(rest, phrase, "");
  return rest;
}

/// The plain number that follows one of the phrases, or 0. "2^31" and "64*N" are not plain.
std::int64_t number_after(std::string_view text, Words phrases) {
  for (const std::string_view phrase : phrases) {
    const auto at = text.find(phrase);
    if (at == text.npos) continue;
    std::int64_t number = 0;
    const char* const end = text.data() + text.size();
    const char* rest = std::from_chars(text.data() + at + phrase.size(), end, number).ptr;
    const bool plain = rest == end || !(is_word_character(*rest) || contains("*^.", {rest, 1}));
    if (number > 0 && plain) return number;
  }
  return 0;
}

std::vector<std::string> listed_dtypes(std::string_view cell) {
  // An aside on the tensor's layout may follow the list.
  if (const auto aside = cell.rfind("（"); aside != cell.npos && cell.ends_with("Tensor）")) {
    if (dtypes_in(cell.substr(aside)).empty()) cell = cell.substr(0, aside);
  }
  std::string rest = without(cell, {"、", "，", ",", "/", "和", "或", "。", " ", "\n"});
  std::vector<std::string> dtypes;
  std::size_t letters = 0;
  for (const std::string_view word : words_of(cell)) {
    const chips::Dtype* dtype = chips::Dtype::spelled(word);
    if (dtype == nullptr) return {};
    letters += word.size();
    if (!is_among(dtype->name, dtypes)) dtypes.emplace_back(dtype->name);
  }
  return letters == rest.size() ? dtypes : std::vector<std::string>();
}

std::vector<int> listed_ranks(std::string_view cell) {
  std::string text = without(cell, {"维", "。", " ", "\u00a0", "\u3000"});
  for (const auto dash : {"\u2010", "\u2011", "–", "—", "−", "－", "～", "至", "到"})
    text = replaced(text, dash, "-");
  if (text.starts_with("不支持") && text.ends_with("以上")) {
    text = "0-" + without(text, {"不支持", "以上"});
  }
  for (const auto phrase : kAtMost) text = replaced(text, phrase, "0-");
  for (const auto sign : {"、", "或", "/", "，"}) text = replaced(text, sign, ",");
  const auto rank = [](char c) { return c >= '0' && c <= '0' + kMaxRank; };
  std::vector<int> ranks;
  for (const std::string_view item : split(text, ',')) {
    const bool span = item.size() == 3 && (item[1] == '-' || item[1] == '~');
    if (!(span || item.size() == 1) || !rank(item.front()) || !rank(item.back())) return {};
    for (char c = item.front(); c <= item.back(); ++c) {
      if (!is_among(c - '0', ranks)) ranks.push_back(c - '0');
    }
  }
  std::ranges::sort(ranks);
  return ranks;
}

/// Whether the sentence gave a limit.
bool read_last_axis(std::string_view sentence, Limits& limits) {
  if (!sentence.starts_with("最后一维") && !sentence.starts_with("尾轴")) return false;
  if (words_of(sentence).size() > 2 || contains(sentence, "输入")) return false;
  const std::int64_t most = number_after(sentence, kAtMost);
  const std::int64_t step = contains(sentence, "偶数")     ? 2
                            : contains(sentence, "的倍数") ? number_after(sentence, {"是", "为"})
                            : contains(sentence, "整除")   ? number_after(sentence, {"被"})
                                                           : 0;
  if (most > 0) limits.last_axis_max = most;
  if (step > 0) limits.last_axis_step = step;
  return most > 0 || step > 0;
}

/// Whether a sentence on the last axis says more than `limits` holds.
bool says_more(std::string_view sentence, const Limits& limits) {
  std::string rest(sentence);
  for (const std::int64_t number : {limits.last_axis_max, limits.last_axis_step}) {
    if (number > 0) rest = replaced(rest, std::to_string(number), "");
  }
  return !without(without(rest, kAtMost),
                  {"最后一维", "尾轴", "的倍数", "整除", "偶数", "大小", "长度", "必须",
                   "需要",     "并且", "且",     "需",   "须",   "能",   "被",   "是",
                   "为",       "的",   "值",     "，",   ",",    " "})
              .empty();
}

bool is_blank(std::string_view text) {
  return without(text, {"-", "–", "—", "/", "无", "。", " ", "\n"}).empty();
}

bool only_permits(std::string_view sentence) {
  return is_one_of(without(lower(sentence), {" "}), {"支持空tensor", "支持非连续的tensor"});
}

bool sounds_like_limit(std::string_view sentence) {
  return contains_any(sentence, kAtMost) ||
         contains_any(lower(sentence),
                      {"须", "需", "要求", "支持", "不能", "不可", "只能", "大于", "小于", "倍数",
                       "范围", "取值", "一致", "相同", "shape", "形状", "维度"});
}

std::vector<std::string> sentences_of(std::string_view cell) {
  const std::string lines = replaced(replaced(cell, "。", "\n"), "；", "\n");
  std::vector<std::string> sentences;
  for (const std::string_view sentence : split(lines, '\n')) {
    if (!is_blank(sentence) && !only_permits(sentence)) sentences.emplace_back(trim(sentence));
  }
  return sentences;
}

bool read_choices(std::string_view sentence, Limits& limits) {
  if (!sentence.starts_with("只支持") && !sentence.starts_with("仅支持")) return false;
  const std::string straight = replaced(replaced(sentence, "“", "\""), "”", "\"");
  const auto pieces = split(straight, '"');
  std::vector<std::string> choices;
  for (std::size_t i = 1; i + 1 < pieces.size(); i += 2) {
    if (!is_identifier(pieces[i])) return false;
    if (!is_among(pieces[i], choices)) choices.emplace_back(pieces[i]);
  }
  if (!choices.empty()) limits.choices = choices;
  return !choices.empty();
}

}  // namespace

Limits read_limits(const Row& row) {
  Limits limits{.dtypes = listed_dtypes(row.dtypes)};
  // In the format NZ a doc may count the sizes of the storage, which torch does not show.
  if (!contains(row.format, "NZ")) limits.ranks = listed_ranks(row.ranks);
  for (const std::string& sentence : sentences_of(row.usage)) {
    const bool conditional =
        contains_any(without(sentence, {"当前"}), {"当", "如果", "若", "场景"});
    if (!conditional && read_choices(sentence, limits)) continue;
    if (!conditional && !contains(sentence, "时") && read_last_axis(sentence, limits) &&
        !says_more(sentence, limits))
      continue;
    limits.unread.push_back(sentence);
  }
  for (const std::string& sentence : sentences_of(row.description)) {
    if (sounds_like_limit(sentence)) limits.unread.push_back(sentence);
  }
  const auto leave = [&](std::string_view heading, std::string_view cell) {
    if (!is_blank(cell))
      limits.unread.push_back(concat({heading, "：", replaced(cell, "\n", "，")}));
  };
  if (limits.dtypes.empty()) leave("数据类型", row.dtypes);
  if (limits.ranks.empty()) leave("维度", row.ranks);
  if (row.format != "ND") leave("数据格式", row.format);
  return limits;
}

}  // namespace npuport::aclnn_doc
