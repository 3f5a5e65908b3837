#include "scan/cpp/triton/source.h"

#include <algorithm>
#include <cctype>

namespace npuport::scan::triton {
namespace {

constexpr int deepest_expansion = 32;
constexpr std::size_t most_words = 50'000;

bool is_numeral(std::string_view word) {
  const std::size_t first = word.find_first_not_of('.');
  return first <= 1 && std::isdigit(static_cast<unsigned char>(word[first])) != 0;
}

/// Whether `next` goes on with `word`. Tokens has `+=`, `.5` and `1e-5` in pieces.
bool continues(std::string_view word, std::string_view next) {
  if (is_numeral(word) && !word.starts_with("0x")) {
    const bool in_exponent = word.ends_with('e') || word.ends_with('E');
    return in_exponent ? is_one_of(next, {"+", "-"}) : word.ends_with('+') || word.ends_with('-');
  }
  return (word == "." && is_numeral(next)) ||
         is_one_of(concat({word, next}), {"<=", ">=", "==", "!=", "&&", "||", "<<", ">>", "+=",
                                          "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="});
}

/// Whether the branch of this #if is the one that a build for CUDA takes.
bool holds(const Tokens& tokens, Span directive, const Visible& visible) {
  const std::string text = tokens.spelling(directive);
  const std::string_view name = tokens[directive.first + 2].text;
  if (tokens[directive.first + 1].is({"ifdef", "ifndef"})) {
    const bool is_set = is_one_of(name, {"__CUDA_ARCH__", "__CUDACC__"});
    const bool is_unset = !visible.macro(name) && has_word(name, {"hip", "rocm", "musa", "debug"});
    if (is_set || is_unset) return is_set == tokens[directive.first + 1].is("ifdef");
  }
  if (text == "#if 0" || text == "#if 1") return name == "1";
  throw Untranslatable{text};
}

Code words_of(std::string_view text, const Visible& visible) {
  const Tokens tokens(text);
  Code code;
  std::vector<bool> branches;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (const int number = tokens[i].directive) {
      Span directive{i, i};
      while (tokens[directive.end].directive == number) ++directive.end;
      const Token& command = tokens[i + 1];
      if (command.is({"if", "ifdef", "ifndef"})) {
        branches.push_back(holds(tokens, directive, visible));
      } else if (command.is("else") && !branches.empty()) {
        branches.back().flip();
      } else if (command.is("endif") && !branches.empty()) {
        branches.pop_back();
      } else if (!command.is("pragma")) {
        throw Untranslatable{tokens.spelling(directive)};
      }
      i = directive.end - 1;
    } else if (std::ranges::find(branches, false) == branches.end()) {
      const bool touches = !code.empty() && tokens.range(i - 1).end == tokens.range(i).begin;
      if (touches && continues(code.back(), tokens[i].text)) {
        code.back() += tokens[i].text;
      } else {
        code.emplace_back(tokens[i].text);
      }
    }
  }
  return code;
}

/// The items of a list, which `group` has with its brackets.
std::vector<Code> items_of(const Code& group) {
  std::vector<Code> items;
  int depth = 0;
  for (std::size_t i = 1; i + 1 < group.size(); ++i) {
    if (items.empty()) items.emplace_back();
    depth += static_cast<int>(group[i] == "(") - static_cast<int>(group[i] == ")");
    if (depth == 0 && group[i] == ",") {
      items.emplace_back();
    } else {
      items.back().push_back(group[i]);
    }
  }
  return items;
}

/// The body of the macro `name`, whose use follows at `use`.
Code substituted(std::string_view name, std::string_view text, Cursor& use,
                 const Visible& visible) {
  Code definition = words_of(text, visible);
  if (!text.starts_with('(')) return definition;
  Cursor body(definition);
  const std::vector<Code> parameters = items_of(body.group()), arguments = items_of(use.group());
  if (parameters.size() != arguments.size()) throw Untranslatable{std::string(name)};
  Code result;
  while (!body.peek().empty()) {
    const Code word{Word(body.next())};
    const auto parameter = std::ranges::find(parameters, word);
    const Code& value =
        parameter == parameters.end() ? word : arguments[parameter - parameters.begin()];
    result.insert(result.end(), value.begin(), value.end());
  }
  return result;
}

void expand(const Code& code, const Visible& visible, int depth, Code& result) {
  for (Cursor cursor(code); !cursor.peek().empty();) {
    const std::string_view word = cursor.next();
    if (depth > deepest_expansion || result.size() > most_words) throw Untranslatable{Word(word)};
    // Headers that also serve a CPU define CUDA's own words away.
    const Definitions::Texts* texts = word.starts_with("__") ? nullptr : visible.macro(word);
    const bool has_parameters = texts && texts->begin()->starts_with('(');
    if (texts && texts->size() == 1 && (!has_parameters || cursor.peek() == "(")) {
      expand(substituted(word, *texts->begin(), cursor, visible), visible, depth + 1, result);
    } else {
      result.emplace_back(word);
    }
  }
}

/// Whether a macro's text is an int or a float that a launch can pass with no change of type.
bool is_plain_number(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos &&
         text.find_first_not_of("0123456789.eEf+-*/() ") == std::string_view::npos &&
         text.starts_with(' ');
}

const Definitions::Texts* texts_in(const auto& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

bool is_name(std::string_view word) {
  const auto is_part = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !word.empty() && !is_numeral(word) && std::ranges::all_of(word, is_part);
}

void Definitions::add_macros(const Tokens& tokens) {
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (!tokens[i - 2].is("#") || !tokens[i - 1].is("define")) continue;
    const bool has_parameters =
        tokens[i + 1].is("(") && tokens.range(i).end == tokens.range(i + 1).begin;
    std::string text = has_parameters ? "" : " ";
    Span body{i + 1, i + 1};
    while (tokens[i].directive != 0 && tokens[body.end].directive == tokens[i].directive)
      ++body.end;
    if (body.size() > 0) text += tokens.spelling(body);
    // The build's options may give it another value.
    const bool is_default = tokens[i - 4].is("ifndef") && tokens[i - 3].is(tokens[i].text);
    if (is_default && is_plain_number(text)) continue;
    macros_[std::string(tokens[i].text)].insert(std::move(text));
  }
}

void Definitions::add_function(std::string_view name, std::string_view text) {
  functions_[std::string(name)].emplace(text);
}

void Definitions::merge(const Definitions& other) {
  for (const auto& [name, texts] : other.macros_) macros_[name].insert(texts.begin(), texts.end());
  for (const auto& [name, texts] : other.functions_)
    functions_[name].insert(texts.begin(), texts.end());
}

const Definitions::Texts* Definitions::macro(std::string_view name) const {
  return texts_in(macros_, name);
}

const Definitions::Texts* Definitions::function(std::string_view name) const {
  return texts_in(functions_, name);
}

const Definitions::Texts* Visible::macro(std::string_view name) const {
  if (file.macro(name) || file.function(name)) return file.macro(name);
  // The kernel may not see the file that defines it, and have a constant of that name.
  const Definitions::Texts* texts = project.macro(name);
  return texts && is_plain_number(*texts->begin()) ? nullptr : texts;
}

const Definitions::Texts* Visible::function(std::string_view name) const {
  return file.function(name) ? file.function(name) : project.function(name);
}

Code Visible::expanded(std::string_view text) const {
  Code result;
  expand(words_of(text, *this), *this, 0, result);
  return result;
}

std::string_view text_of(const Tokens& tokens, Span span) {
  return {std::to_address(tokens[span.first].text.begin()), tokens.range(span).size()};
}

std::string_view Cursor::peek(std::size_t ahead) const {
  return at_ + ahead < code_->size() ? std::string_view((*code_)[at_ + ahead]) : "";
}

std::string_view Cursor::next() {
  if (at_ >= code_->size()) fail();
  return (*code_)[at_++];
}

void Cursor::expect(std::string_view word) {
  if (!take(word)) fail();
}

bool Cursor::take(std::string_view word) {
  if (peek() != word) return false;
  ++at_;
  return true;
}

Code Cursor::group() {
  const bool is_angled = peek() == "<";
  Code words;
  int depth = 0;
  do {
    const std::string_view word = words.emplace_back(next());
    if (is_one_of(word, {"(", "[", "{"}) || (is_angled && word == "<")) ++depth;
    if (is_one_of(word, {")", "]", "}"})) --depth;
    if (is_angled && is_one_of(word, {">", ">>"})) depth -= static_cast<int>(word.size());
  } while (depth > 0);
  return words;
}

void Cursor::skip_to(std::string_view end) {
  while (peek() != end) {
    if (is_one_of(peek(), {"(", "[", "{"})) {
      group();
    } else {
      next();
    }
  }
}

void Cursor::fail() const {
  std::string text;
  for (std::size_t i = at_ - std::min<std::size_t>(at_, 1); i < std::min(at_ + 2, code_->size());
       ++i)
    append(text, " ", (*code_)[i]);
  throw Untranslatable{text};
}

}  // namespace npuport::scan::triton
