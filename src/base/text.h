#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace npuport {

/// The pieces of `text` between separators, empty ones included. An empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The pieces, end to end.
std::string concat(std::initializer_list<std::string_view> pieces);

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view text, Words choices);
bool contains(std::string_view text, std::string_view piece);
bool is_digits(std::string_view text);

/// Whether `text` has one of these lower-case words, in snake_case, camelCase or prose:
/// "is_npu_available" and "NPUGraph" have "npu", and "input" has not.
bool has_word(std::string_view text, Words words);

/// Whether the dotted `name` is `prefix`, or lies under it.
bool is_under(std::string_view name, std::string_view prefix);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
/// `text` without one pair of enclosing quotes.
std::string_view unquote(std::string_view text);

/// All of `text` where it has no `separator`.
std::string_view before_first(std::string_view text, char separator);
std::string_view after_last(std::string_view text, char separator);
/// Nothing where `text` has no `separator`.
std::string_view before_last(std::string_view text, char separator);

/// Adds `item` to a list that `separator` joins.
void append(std::string& list, std::string_view separator, std::string_view item);

bool is_word_character(char c);
bool is_identifier(std::string_view text);
bool contains_any(std::string_view text, Words pieces);
std::string replaced(std::string_view text, std::string_view old, std::string_view with);

/// The runs of ASCII letters, digits and underscores.
std::vector<std::string_view> words_of(std::string_view text);

/// "rstdOut" gives "rstd_out".
std::string snake_case(std::string_view name);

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

}  // namespace npuport
