#include "base/message.h"

#include <stdexcept>

#include "base/text.h"

namespace npuport {
namespace {

/// The first `wanted` that lies in no braces, or the end.
std::size_t find_outside_braces(std::string_view text, char wanted) {
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && (depth > 0 || text[at] != wanted); ++at) {
    depth += static_cast<int>(text[at] == '{') - static_cast<int>(text[at] == '}');
  }
  return at;
}

/// Removes what precedes the next bar, and gives it.
std::string_view take_part(std::string_view& text) {
  const std::string_view part = text.substr(0, find_outside_braces(text, '|'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

struct Formatter {
  std::span<const Phrase> phrases;
  const Fields& fields;
  Lang lang;
  std::optional<std::size_t> row;  ///< The item that lists give, within a repetition.

  /// Appends the text, and says whether all its fields were set.
  bool write(std::string_view text, std::string& out) const {
    bool complete = true;
    for (auto open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      out += text.substr(0, open);
      text.remove_prefix(open + 1);
      const std::size_t close = find_outside_braces(text, '}');
      if (close == 0 || close == text.size()) throw std::logic_error("bad braces in a message");
      complete &= write_braces(text.substr(0, close), out);
      text.remove_prefix(close + 1);
    }
    out += text;
    return complete;
  }

  bool write_braces(std::string_view inner, std::string& out) const {
    std::string_view rest = inner.substr(1);
    switch (inner.front()) {
      case '?':
        while (!rest.empty()) {
          if (std::string text; write(take_part(rest), text)) {
            out += text;
            break;
          }
        }
        return true;
      case '*':
        return write_rows(rest, out);
      case '>':
        return write_phrase(rest, out);
      case '@':
        return write_phrase(value_of(rest), out);
      default:
        const std::string value = value_of(inner);
        out += value;
        return !value.empty();
    }
  }

  bool write_rows(std::string_view parts, std::string& out) const {
    const auto list = fields.find(take_part(parts));
    const std::string_view separator = take_part(parts);
    const std::size_t count = list == fields.end() ? 0 : list->second.items.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (i > 0) out += separator;
      Formatter{phrases, fields, lang, i}.write(parts, out);
    }
    return count > 0;
  }

  bool write_phrase(std::string_view name, std::string& out) const {
    const Phrase* phrase = find_named(phrases, name);
    if (phrase != nullptr) write(phrase->text.in(lang), out);
    return phrase != nullptr;
  }

  std::string value_of(std::string_view reference) const {
    const auto found = fields.find(before_first(reference, ':'));
    if (found == fields.end()) return {};
    const auto& [items, is_list] = found->second;
    if (is_list && row) return *row < items.size() ? items[*row] : "";

    constexpr Text comma{", ", "、"};
    const Text last = reference.ends_with(":or")    ? Text{" or ", " 或 "}
                      : reference.ends_with(":and") ? Text{" and ", " 和 "}
                                                    : comma;
    std::string text;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) text += (i + 1 < items.size() ? comma : last).in(lang);
      text += items[i];
    }
    return text;
  }
};

}  // namespace

std::string format_message(Text message, std::span<const Phrase> phrases, const Fields& fields,
                           Lang lang) {
  std::string text;
  Formatter{phrases, fields, lang}.write(message.in(lang), text);
  return text;
}

}  // namespace npuport
