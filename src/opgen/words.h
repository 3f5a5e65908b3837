// Names and lists, as pages, defs, schemas and kernels spell them.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace npuport::opgen {

bool is_word_character(char c);
bool is_identifier(std::string_view text);
/// Whether C++ or Python keeps this name for itself.
bool is_keyword(std::string_view name);

std::string_view trimmed(std::string_view text);
bool has(std::string_view text, std::string_view piece);
bool has_any(std::string_view text, std::initializer_list<std::string_view> pieces);
std::string replaced(std::string_view text, std::string_view old, std::string_view with);

/// The runs of ASCII letters, digits and underscores.
std::vector<std::string_view> words_of(std::string_view text);

/// The trimmed pieces between commas that lie outside brackets and quotes.
std::vector<std::string_view> split_arguments(std::string_view text);

/// The position of the bracket that closes the one at `open`, or npos.
std::size_t closing_bracket(std::string_view text, std::size_t open);

/// "rstdOut" gives "rstd_out".
std::string snake_case(std::string_view name);

/// A name less its case, its underscores and the pages' suffixes. It is the same for "x1Ref" and
/// "x1", and for "gtBoxesOptional" and "gtboxes".
std::string bare_name(std::string_view name);

/// A string literal that C++ and Python read alike.
std::string quoted_text(std::string_view text);

template <class Items, class Item>
bool is_among(const Item& item, const Items& items) {
  return std::ranges::find(items, item) != std::ranges::end(items);
}

/// The first item with this `name`, or null.
template <class Items>
auto find_named(Items& items, std::string_view name) -> decltype(&*items.begin()) {
  const auto found = std::ranges::find_if(items, [&](auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

template <class Items, class Show = std::identity>
std::string joined(const Items& items, std::string_view separator = ", ", Show show = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    (text += before) += std::invoke(show, item);
    before = separator;
  }
  return text;
}

}  // namespace npuport::opgen
