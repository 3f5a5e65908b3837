#include "scan/analysis/cpp_source.h"

#include <algorithm>

namespace npuport::scan {
namespace {

bool is_all_ones(const std::string& value) {
  return lower(value).starts_with("0xffffffff") || value.starts_with("~0") ||
         value.starts_with("-1") || value.ends_with("(-1)") || contains(value, "__activemask");
}

}  // namespace

bool has_sequence(const Tokens& tokens, Words sequence) {
  for (std::size_t first = 0; first < tokens.size(); ++first) {
    std::size_t at = first;
    if (std::ranges::all_of(sequence, [&](auto text) { return tokens[at++].is(text); }))
      return true;
  }
  return false;
}

bool has_launch(const Tokens& tokens) { return has_sequence(tokens, {"<", "<", "<"}); }

bool includes_header(const Tokens& tokens, std::string_view name) {
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view written = tokens[i + 1].text;
    if (tokens[i].is("include") && tokens[i - 1].is("#") && written.size() > 2 &&
        after_last(written.substr(1, written.size() - 2), '/') == name)
      return true;
  }
  return false;
}

bool is_full_mask(const Tokens& tokens, Span mask) {
  const std::string spelt = tokens.spelling(mask);
  if (is_all_ones(spelt)) return true;
  if (mask.size() != 1) return false;

  bool is_defined = false;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const bool is_macro = tokens[i - 1].is("define");
    if (!tokens[i].is(spelt) || !(is_macro || (tokens[i + 1].is("=") && !tokens[i + 2].is("="))))
      continue;
    const std::size_t value = is_macro ? i + 1 : i + 2;
    const std::size_t end = std::max(value, tokens.statement(i).end);
    if (!is_all_ones(tokens.spelling({value + tokens[value].is("("), end}))) return false;
    is_defined |= is_macro || tokens.has({tokens.statement(i).first, i}, {"const", "constexpr"});
  }
  // Of a constant from another file, only the name is at hand.
  return is_defined || has_word(spelt, {"full", "final", "all"});
}

}  // namespace npuport::scan
