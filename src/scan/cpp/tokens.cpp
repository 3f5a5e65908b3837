#include "scan/cpp/tokens.h"

#include <algorithm>
#include <cctype>

namespace npuport::scan {
namespace {

/// Searches that may find nothing give up after this many tokens, which keeps a scan linear.
constexpr std::size_t farthest = 400;

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

std::size_t splice_length(std::string_view text) {
  return text.starts_with("\\\n") ? 2 : text.starts_with("\\\r\n") ? 3 : 0;
}

/// The length of a blank, a comment or a continuation at the start of `text`. Not a line's end.
std::size_t gap_length(std::string_view text) {
  if (text.starts_with("/*")) return through(text, "*/", 2);
  if (text.starts_with("//")) {
    std::size_t n = 2;
    while (n < text.size() && text[n] != '\n')
      n += std::max<std::size_t>(splice_length(text.substr(n)), 1);
    return n;
  }
  if (text.starts_with("\xEF\xBB\xBF")) return 3;
  return contains(" \t\r\f\v", text.substr(0, 1)) ? 1 : splice_length(text);
}

/// An unclosed literal ends with its line, as the apostrophes in `#if 0` blocks require.
std::size_t quoted_length(std::string_view text, char close) {
  std::size_t n = 1;
  while (n < text.size() && text[n] != close && text[n] != '\n') n += text[n] == '\\' ? 2 : 1;
  return n < text.size() && text[n] == close ? n + 1 : std::min(n, text.size());
}

Token first_token(std::string_view text, bool is_header) {
  using enum Token::Kind;
  const char first = text.front();
  if (first == '"' || first == '\'' || (is_header && first == '<')) {
    return {quoted, text.substr(0, quoted_length(text, first == '<' ? '>' : first))};
  }
  if (!is_word_byte(first)) {
    return {mark, text.substr(0, is_one_of(text.substr(0, 2), {"::", "->", "++", "--"}) ? 2 : 1)};
  }
  std::size_t n = 1;
  while (n < text.size() &&
         (is_word_byte(text[n]) || (is_digit(first) && (text[n] == '.' || text[n] == '\'')))) {
    ++n;
  }
  if (is_one_of(text.substr(0, n), {"R", "LR", "uR", "UR", "u8R"}) && text.substr(n, 1) == "\"") {
    const std::string_view delimiter = before_first(text.substr(n + 1, 16), '(');
    return {quoted, text.substr(0, through(text, concat({")", delimiter, "\""}), n))};
  }
  return {is_digit(first) ? number : word, text.substr(0, n)};
}

}  // namespace

Tokens::Tokens(std::string_view text) : text_(text) {
  read();
  match_brackets();
}

void Tokens::read() {
  int directives = 0;
  int directive = 0;
  bool starts_line = true;
  for (std::string_view rest = text_; !rest.empty();) {
    if (rest.front() == '\n') {
      directive = 0;
      starts_line = true;
      rest.remove_prefix(1);
    } else if (const std::size_t gap = gap_length(rest)) {
      rest.remove_prefix(gap);
    } else {
      if (starts_line && rest.front() == '#') directive = ++directives;
      starts_line = false;
      Token token = first_token(rest, directive != 0 && (*this)[size() - 1].is("include"));
      token.directive = directive;
      token.partner = size();
      tokens_.push_back(token);
      rest.remove_prefix(token.text.size());
    }
  }
}

void Tokens::match_brackets() {
  std::vector<std::size_t> in_code, in_directive;
  // Each branch of an #if may open the same brace, so each starts from the depth at the #if.
  std::vector<std::size_t> depth_at_if;
  for (std::size_t i = 0; i < size(); ++i) {
    Token& token = tokens_[i];
    if (token.directive != 0 && (*this)[i - 1].directive != token.directive) {
      in_directive.clear();
      const std::string_view command = (*this)[i + 1].text;
      if (command.starts_with("if")) depth_at_if.push_back(in_code.size());
      if (!depth_at_if.empty() && command.starts_with("el"))
        in_code.resize(std::min(in_code.size(), depth_at_if.back()));
      if (!depth_at_if.empty() && command == "endif") depth_at_if.pop_back();
    }
    auto& open = token.directive != 0 ? in_directive : in_code;
    if (token.is({"(", "[", "{"})) {
      open.push_back(i);
    } else if (!open.empty() &&
               is_one_of(concat({tokens_[open.back()].text, token.text}), {"()", "[]", "{}"})) {
      std::swap(token.partner, tokens_[open.back()].partner);
      open.pop_back();
    }
  }
}

const Token& Tokens::operator[](std::size_t index) const {
  static constexpr Token nothing;
  return index < size() ? tokens_[index] : nothing;
}

std::string Tokens::spelling(Span span) const {
  std::string text;
  for (std::size_t i = span.first; i < std::min(span.end, size()); ++i) {
    if (i > span.first && range(i - 1).end != range(i).begin) text += ' ';
    text += tokens_[i].text;
  }
  return text;
}

std::size_t Tokens::find(Span span, Words words) const {
  while (span.first < span.end && !(*this)[span.first].is(words)) ++span.first;
  return span.first;
}

std::size_t Tokens::after(std::size_t index) const {
  if (opens(index)) return tokens_[index].partner + 1;
  if (!(*this)[index].is("<") || !(*this)[index - 1].is_word() || (*this)[index + 1].is({"<", "="}))
    return index + 1;
  int depth = 0;
  for (std::size_t i = index, steps = 0; i < size() && steps < farthest; ++steps) {
    const Token& token = tokens_[i];
    if (token.is({";", "{", "}", ")", "]", "?"})) break;
    depth += token.is("<") ? 1 : token.is(">") ? -1 : 0;
    if (depth == 0) return i + 1;
    i = std::max(i, token.partner) + 1;
  }
  return index + 1;
}

std::vector<Span> Tokens::items(Span list, std::string_view separator) const {
  std::vector<Span> found;
  std::size_t first = list.first;
  for (std::size_t i = first; i < list.end; i = after(i)) {
    if (!(*this)[i].is(separator)) continue;
    found.push_back({first, i});
    first = i + 1;
  }
  if (first < list.end) found.push_back({first, list.end});
  return found;
}

std::size_t Tokens::operand_before(std::size_t end) const {
  const auto template_start = [&](std::size_t close) {
    for (std::size_t i = close; i > 0 && close - i < farthest; --i) {
      if (tokens_[i].is("<") && after(i) == close + 1) return i;
    }
    return close;
  };
  std::size_t first = end;
  bool wants_name = true;
  for (std::size_t steps = 0; steps < farthest; ++steps) {
    const Token& token = (*this)[first - 1];
    if (token.directive != (*this)[end].directive) break;
    if (!wants_name) {
      if (!token.is({"::", ".", "->"})) break;
      --first;
      wants_name = true;
    } else if (token.is({")", "]"}) && token.partner < first - 1) {
      // What a condition or a macro's parameters precede is an operand of its own.
      const Token& before = (*this)[token.partner - 1];
      if (before.is({"if", "while", "for"}) || (*this)[token.partner - 2].is("define")) break;
      first = token.partner;
    } else if (token.is(">") && template_start(first - 1) < first - 1) {
      first = template_start(first - 1);
    } else if (token.is_word() && !token.is({"return", "else", "do"})) {
      --first;
      wants_name = false;
    } else {
      break;
    }
  }
  return first;
}

Span Tokens::statement(std::size_t index) const {
  const int directive = (*this)[index].directive;
  const auto belongs = [&](std::size_t i) {
    return i < size() && tokens_[i].directive == directive && !tokens_[i].is({";", "{", "}"});
  };
  Span span{index, index + 1};
  while (belongs(span.first - 1) && index - span.first < farthest) --span.first;
  while (belongs(span.end) && span.end - index < farthest) ++span.end;
  return span;
}

}  // namespace npuport::scan
