#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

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

std::vector<std::string_view> split_arguments(std::string_view text) {
  std::vector<std::string_view> pieces;
  if (trim(text).empty()) return pieces;
  Nesting nesting;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    nesting.pass(text[at]);
    if (text[at] == ',' && nesting.outside()) {
      pieces.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  pieces.push_back(trim(text.substr(start)));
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
