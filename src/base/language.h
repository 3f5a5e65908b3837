// Errors and questions in the user's language, which npuport/language.py keeps in the environment.
#pragma once

#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/message.h"

namespace npuport {

inline Lang user_language() {
  const char* name = std::getenv("NPUPORT_LANG");
  return name != nullptr && std::string_view(name).starts_with("zh") ? Lang::zh : Lang::en;
}

/// `text` in the user's language, with {0} to {9} replaced by the values.
template <class... Values>
std::string tr(Text text, const Values&... values) {
  const std::array<std::string_view, sizeof...(Values)> fields{values...};
  std::string result;
  for (std::string_view rest = text.in(user_language()); !rest.empty();) {
    const bool is_field = rest.size() > 2 && rest[0] == '{' && rest[2] == '}';
    result += is_field ? fields.at(rest[1] - '0') : rest.substr(0, 1);
    rest.remove_prefix(is_field ? 3 : 1);
  }
  return result;
}

}  // namespace npuport
