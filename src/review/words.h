#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "chips/text.h"

namespace npuport::review {

using chips::concat;
using chips::split;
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

}  // namespace npuport::review
