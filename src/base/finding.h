#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace npuport {

/// One thing that a scan, a run or a graph has to say about one place in the user's code.
struct Finding {
  std::string rule;     ///< A stable name, such as "device-string".
  std::string file;     ///< Empty where no place is known.
  int line = 0;         ///< From 1; 0 where no place is known.
  int end_line = 0;     ///< The statement's last line.
  std::string message;  ///< What was found.
  std::string remedy;   ///< What to do about it.

  auto operator<=>(const Finding&) const = default;
};

/// A JSON object on one line, with the fields' names as its keys.
std::string to_json(const Finding& finding);

/// `text` as a JSON string, quotes included. Bytes beyond ASCII pass unchanged.
std::string json_string(std::string_view text);

}  // namespace npuport
