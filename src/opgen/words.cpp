#include "opgen/words.h"

namespace npuport::opgen {
namespace {

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

/// Follows brackets and quotes through a text, a character at a time.
class Nesting {
 public:
  void pass(char c) {
    if (escaped_) {
      escaped_ = false;
    } else if (quote_ != 0) {
      escaped_ = c == '\\';
      if (c == quote_) quote_ = 0;
    } else if (c == '"' || c == '\'') {
      quote_ = c;
    } else {
      depth_ += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    }
  }
  bool outside() const { return depth_ == 0 && quote_ == 0; }

 private:
  int depth_ = 0;
  char quote_ = 0;
  bool escaped_ = false;
};

}  // namespace

bool is_word_character(char c) { return is_upper(c) || is_lower(c) || is_digit(c) || c == '_'; }

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

bool is_keyword(std::string_view name) {
  static const auto keywords = words_of(
      "and as assert async auto await bool break case catch char class const continue def default "
      "del delete do double elif else enum except explicit export extern false finally float for "
      "friend from global goto if import in inline int is lambda long mutable namespace new "
      "nonlocal not operator or pass private protected public raise register return short signed "
      "sizeof static struct switch template this throw true try typedef typename union unsigned "
      "using virtual void volatile while with xor yield None True False");
  return is_among(name, keywords);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool has(std::string_view text, std::string_view piece) { return text.find(piece) != text.npos; }

bool has_any(std::string_view text, std::initializer_list<std::string_view> pieces) {
  return std::ranges::any_of(pieces, [&](std::string_view piece) { return has(text, piece); });
}

std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (auto at = text.find(old); at != text.npos; at = text.find(old)) {
    (result += text.substr(0, at)) += with;
    text.remove_prefix(at + old.size());
  }
  return result += text;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto at = text.begin(); at != text.end();) {
    const auto first = std::find_if(at, text.end(), is_word_character);
    at = std::find_if_not(first, text.end(), is_word_character);
    if (first != at) words.emplace_back(first, at);
  }
  return words;
}

std::vector<std::string_view> split_arguments(std::string_view text) {
  std::vector<std::string_view> pieces;
  if (trimmed(text).empty()) return pieces;
  Nesting nesting;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    nesting.pass(text[at]);
    if (text[at] == ',' && nesting.outside()) {
      pieces.push_back(trimmed(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  pieces.push_back(trimmed(text.substr(start)));
  return pieces;
}

std::size_t closing_bracket(std::string_view text, std::size_t open) {
  Nesting nesting;
  for (std::size_t at = open; at < text.size(); ++at) {
    nesting.pass(text[at]);
    if (nesting.outside()) return at;
  }
  return text.npos;
}

std::string snake_case(std::string_view name) {
  std::string snake;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool starts_word =
        i > 0 && is_upper(name[i]) && name[i - 1] != '_' &&
        (!is_upper(name[i - 1]) || (i + 1 < name.size() && is_lower(name[i + 1])));
    if (starts_word) snake += '_';
    snake += to_lower(name[i]);
  }
  return snake;
}

std::string bare_name(std::string_view name) {
  std::string bare = snake_case(name);
  for (const std::string_view suffix : {"_optional", "_ref"}) {
    if (bare.ends_with(suffix)) bare.resize(bare.size() - suffix.size());
  }
  std::erase(bare, '_');
  return bare;
}

std::string quoted_text(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ') {
      literal += {'\\', '0', static_cast<char>('0' + byte / 8), static_cast<char>('0' + byte % 8)};
      continue;
    }
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

}  // namespace npuport::opgen
