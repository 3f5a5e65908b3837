#include "aclnn_doc/notes.h"

#include <cctype>
#include <utility>

#include "base/text.h"
#include "chips/dtype.h"

namespace npuport::aclnn_doc {
namespace {

using Verb = DtypeStatement::Verb;

/// Removes the first of these that `text` ends with. Returns whether there was one.
bool take_suffix(std::string_view& text, Words suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return true;
  }
  return false;
}

/// Whether `text` is ASCII words, blanks and these pieces alone.
bool is_made_of(std::string_view text, Words pieces) {
  std::string rest(text);
  for (const std::string_view piece : pieces) rest = replaced(rest, piece, " ");
  return std::ranges::all_of(rest, [](char c) { return c == ' ' || is_word_character(c); });
}

/// "[The parameters x and y's] [dtype] does not | only | also supports A, B[ dtypes]".
Verb verb_of(std::string_view sentence, std::size_t dtypes) {
  constexpr std::string_view kSupports = "支持";
  const auto at = sentence.find(kSupports);
  if (at == std::string_view::npos) return Verb::unread;
  std::string_view subject = sentence.substr(0, at);
  std::string_view object = sentence.substr(at + kSupports.size());
  take_suffix(object, {"数据类型", "类型"});
  const auto is_dtype = [](std::string_view word) { return !dtypes_in(word).empty(); };
  const auto words = words_of(object);
  if (words.empty() || !object.starts_with(words.front()) || !object.ends_with(words.back()) ||
      !is_made_of(object, {"、", "，", ",", "/", "和", "或"}) ||
      !std::ranges::all_of(words, is_dtype)) {
    return Verb::unread;
  }

  const Verb verb = take_suffix(subject, {"不"})         ? Verb::excludes
                    : take_suffix(subject, {"仅", "只"}) ? Verb::only
                    : take_suffix(subject, {"还额外", "额外", "还", "也", "新增", "增加", "同时"})
                        ? Verb::adds
                        : Verb::supports;
  const bool of_dtype = take_suffix(subject, {"数据类型"});
  take_suffix(subject, {"的"});
  if (!is_made_of(subject,
                  {"输入", "输出", "入参", "出参", "参数", "可选", "、", "，", "和", "与"})) {
    return Verb::unread;
  }
  return verb == Verb::supports && of_dtype && dtypes > 1 ? Verb::only : verb;
}

/// A line of the source, as plain text.
struct NoteLine {
  std::size_t indent = 0;
  bool item = false;
  bool tagged = false;
  std::string products;
  std::string words;  ///< Those after the products.
};

NoteLine note_line(const Markup& markup, std::string_view line) {
  NoteLine read{line.find_first_not_of(" \t"), trim(line).starts_with("- ")};
  const auto terms = markup.contents(line, "term");
  read.products = joined(terms);
  read.tagged = !terms.empty();
  if (!terms.empty()) line = {end_of(terms.back()), end_of(line)};
  const std::string text = markup.plain(line);
  std::string_view words = text;
  for (const std::string_view lead : {"-", "：", ":"}) {
    if (words.starts_with(lead)) words = trim(words.substr(lead.size()));
  }
  read.words = words;
  // Without <term>, products are known by the colon that follows them.
  const auto colon = words.find("：");
  if (terms.empty() && colon != std::string_view::npos &&
      (words.starts_with("Atlas") || words.starts_with("Ascend"))) {
    read.products = words.substr(0, colon);
    read.words = words.substr(colon + std::string_view("：").size());
  }
  return read;
}

std::vector<NoteLine> note_lines(const Markup& markup, std::string_view part,
                                 std::string_view skipped) {
  std::vector<NoteLine> lines;
  const auto add = [&](std::string_view source) {
    for (const std::string_view line : split(source, '\n')) {
      NoteLine read = note_line(markup, line);
      if (!read.words.empty() || !read.products.empty()) lines.push_back(std::move(read));
    }
  };
  const char* at = part.data();
  for (const Table& table : markup.tables(part)) {
    if (begin_of(table.source) < at) continue;
    const bool is_skipped = begin_of(table.source) == skipped.data();
    if (!table.html && !is_skipped) continue;
    add({at, begin_of(table.source)});
    at = end_of(table.source);
    // Another table gives combinations that we do not read, so it is one unread sentence.
    if (!is_skipped) {
      lines.push_back({.words = "| " + replaced(markup.plain(table.source), "\n", " ")});
    }
  }
  add({at, end_of(part)});
  return lines;
}

}  // namespace

std::vector<std::string> chips_in(std::string_view text) {
  const std::string packed = replaced(text, " ", "");
  std::vector<std::string> names;
  for (const chips::Chip& chip : chips::all_chips()) {
    if (contains(packed, replaced(chip.short_product, " ", ""))) names.push_back(chip.name);
  }
  return names;
}

std::vector<std::string> dtypes_in(std::string_view text) {
  constexpr std::size_t kLongestSpelling = 40;
  const auto is_lower = [](char c) { return std::islower(static_cast<unsigned char>(c)) != 0; };
  std::vector<std::string> names;
  for (std::string_view word : words_of(text)) {
    while (!word.empty()) {
      const bool capitals = word.size() < kLongestSpelling && std::ranges::none_of(word, is_lower);
      if (const chips::Dtype* dtype = capitals ? chips::Dtype::spelled(word) : nullptr) {
        if (!is_among(dtype->name, names)) names.emplace_back(dtype->name);
        break;
      }
      word.remove_prefix(std::min(word.find('_'), word.size() - 1) + 1);
    }
  }
  return names;
}

std::vector<DtypeStatement> read_statements(std::string_view prose) {
  std::string lines(prose);
  for (const std::string_view stop : {"。", "；", ";"}) lines = replaced(lines, stop, "\n");
  std::vector<DtypeStatement> statements;
  bool conditional = false;  // What follows a colon is about the case before it.
  for (const std::string_view line : split(lines, '\n')) {
    const std::string_view sentence = trim(line);
    DtypeStatement statement{.dtypes = dtypes_in(sentence), .text = std::string(sentence)};
    if (!conditional) statement.verb = verb_of(sentence, statement.dtypes.size());
    conditional |= sentence.ends_with("：") || sentence.ends_with(':');
    if (statement.dtypes.empty()) continue;
    for (const std::string_view word : words_of(sentence)) {
      if (is_identifier(word) && dtypes_in(word).empty()) statement.names.emplace_back(word);
    }
    statements.push_back(std::move(statement));
  }
  return statements;
}

std::vector<std::string> read_prose(const Markup& markup, std::string_view part,
                                    std::string_view skipped) {
  std::vector<std::string> prose;
  for (const NoteLine& line : note_lines(markup, part, skipped))
    prose.push_back(line.products.empty() ? line.words : concat({line.products, "：", line.words}));
  return prose;
}

std::vector<Note> read_notes(const Markup& markup, std::string_view part,
                             std::string_view skipped) {
  std::vector<Note> notes;
  std::vector<std::string> texts;
  std::size_t depth = 0;
  for (const NoteLine& line : note_lines(markup, part, skipped)) {
    const bool nested = !notes.empty() && notes.back().chips && (line.indent > depth || !line.item);
    if (line.products.empty() && nested) {
      texts.back() += "\n" + line.words;
      continue;
    }
    notes.push_back({.tagged = line.tagged});
    texts.push_back(line.words);
    if (!line.products.empty()) notes.back().chips = chips_in(line.products);
    depth = line.indent;
  }
  for (std::size_t i = 0; i < notes.size(); ++i) notes[i].statements = read_statements(texts[i]);
  std::erase_if(notes, [](const Note& note) { return note.statements.empty(); });
  return notes;
}

}  // namespace npuport::aclnn_doc
