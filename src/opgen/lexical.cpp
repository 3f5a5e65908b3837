#include "opgen/lexical.h"

namespace npuport::opgen {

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
