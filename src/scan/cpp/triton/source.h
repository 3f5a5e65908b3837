// The text that a translation reads: a function's words, with the project's macros expanded.
#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "scan/cpp/tokens.h"

namespace npuport::scan::triton {

/// Thrown where a kernel has something that is not translated. `what()` is that code.
struct Untranslatable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A name, a number or a whole operator.
using Word = std::string;
using Code = std::vector<Word>;

bool is_name(std::string_view word);

/// The macros and device functions of some files. A name may have several texts.
class Definitions {
 public:
  using Texts = std::set<std::string>;

  void add_macros(const Tokens& tokens);
  void add_function(std::string_view name, std::string_view text);
  void merge(const Definitions& other);

  /// Each is what follows the name in its #define. Null if there is none.
  const Texts* macro(std::string_view name) const;
  const Texts* function(std::string_view name) const;

 private:
  std::map<std::string, Texts, std::less<>> macros_;
  std::map<std::string, Texts, std::less<>> functions_;
};

/// What a kernel can see. Its own file's definitions hide the rest of the project's.
struct Visible {
  const Definitions& file;
  const Definitions& project;

  const Definitions::Texts* macro(std::string_view name) const;
  const Definitions::Texts* function(std::string_view name) const;
  /// A macro with several texts, and another file's number, is left as a name for C++ to resolve.
  Code expanded(std::string_view text) const;
};

/// The source of these tokens, with its comments and line ends.
std::string_view text_of(const Tokens& tokens, Span span);

/// A place in some code, which must outlive it.
class Cursor {
 public:
  explicit Cursor(const Code& code) : code_(&code) {}

  /// Past the end there is an empty word.
  std::string_view peek(std::size_t ahead = 0) const;
  /// These two throw if the code has no such word.
  std::string_view next();
  void expect(std::string_view word);
  bool take(std::string_view word);
  /// Passes over a pair of brackets, the first of which is next, and gives its words with them.
  Code group();
  /// Passes over all before `end`, outside brackets.
  void skip_to(std::string_view end);
  [[noreturn]] void fail() const;

 private:
  const Code* code_;
  std::size_t at_ = 0;
};

}  // namespace npuport::scan::triton
