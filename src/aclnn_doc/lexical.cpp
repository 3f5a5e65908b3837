#include "aclnn_doc/lexical.h"

namespace npuport::aclnn_doc {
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

}  // namespace npuport::aclnn_doc
