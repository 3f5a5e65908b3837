// C++ as a list of tokens. A parser is of little use on real CUDA: about half of all files have
// error nodes, and much of what must be ported lies in the bodies of macros.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "syntax/range.h"

namespace npuport::scan {

using syntax::Range;

struct Token {
  enum class Kind { none, word, number, quoted, mark };

  Kind kind = Kind::none;
  std::string_view text;
  /// The number of the preprocessor line that it lies in, from 1. In plain code, 0.
  int directive = 0;
  /// For a bracket, the index of the one that matches it. Otherwise, or if there is none, its own.
  std::size_t partner = 0;

  bool is_word() const { return kind == Kind::word; }
  bool is(std::string_view wanted) const { return text == wanted; }
  bool is(Words wanted) const { return is_one_of(text, wanted); }
};

/// The tokens from `first` up to, but not including, `end`.
struct Span {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - first; }
  bool contains(std::size_t index) const { return first <= index && index < end; }
};

/// Comments are left out. Each mark is one character, except "::", "->", "++" and "--".
class Tokens {
 public:
  /// `text` must outlive this.
  explicit Tokens(std::string_view text);

  std::size_t size() const { return tokens_.size(); }
  /// Past either end there is a token of no kind.
  const Token& operator[](std::size_t index) const;

  Range range(std::size_t index) const { return Range::of((*this)[index].text, text_); }
  /// `span` must not be empty.
  Range range(Span span) const { return {range(span.first).begin, range(span.end - 1).end}; }
  /// The tokens on one line, with a blank wherever the source has any.
  std::string spelling(Span span) const;
  /// The first of these words in `span`, or its end.
  std::size_t find(Span span, Words words) const;
  bool has(Span span, Words words) const { return find(span, words) < span.end; }

  /// Whether a pair of brackets opens here.
  bool opens(std::size_t index) const { return (*this)[index].partner > index; }
  /// What lies between the pair that opens here.
  Span inside(std::size_t open) const { return {open + 1, (*this)[open].partner}; }
  /// The index after this token, after its brackets, or after the template arguments that it opens.
  std::size_t after(std::size_t index) const;
  /// The parts of a list, less its outermost separators.
  std::vector<Span> items(Span list, std::string_view separator = ",") const;
  /// The start of the operand, such as `a::b<T>(c).d`, that ends before `end`.
  std::size_t operand_before(std::size_t end) const;
  /// The statement or preprocessor line that holds this token. Of a block, only the head.
  Span statement(std::size_t index) const;

 private:
  void read();
  void match_brackets();

  std::string_view text_;
  std::vector<Token> tokens_;
};

}  // namespace npuport::scan
