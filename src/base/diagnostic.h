#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuport {

enum class Lang { en, zh };

enum class Severity {
  blocker,  ///< It stops the program or changes its results, unless it is fixed.
  advice,   ///< It stops nothing.
};

struct Location {
  std::string file;  ///< Empty where no place is known.
  int line = 0;      ///< From 1; 0 where no place is known.
  int end_line = 0;  ///< The statement's last line.

  auto operator<=>(const Location&) const = default;
};

/// A name, a number or a list of them. It holds no sentence, so it serves every language.
struct FieldValue {
  FieldValue() = default;
  FieldValue(std::string text) : items{std::move(text)} {}
  FieldValue(std::string_view text) : FieldValue(std::string(text)) {}
  FieldValue(const char* text) : FieldValue(std::string(text)) {}
  FieldValue(std::int64_t number) : FieldValue(std::to_string(number)) {}
  FieldValue(std::vector<std::string> list) : items(std::move(list)), is_list(true) {}

  std::vector<std::string> items;
  bool is_list = false;

  bool operator==(const FieldValue&) const = default;
};

using Fields = std::map<std::string, FieldValue, std::less<>>;

/// What a scan, a run, a graph or `op check` found at one place. Its text is made at output, from
/// its fields and its rule's templates (base/registry.h).
struct Diagnostic {
  std::string rule;  ///< A stable name, such as "device-string".
  Location location;
  Fields fields;
  std::optional<Severity> own_severity;  ///< Where it is not the rule's.

  /// Empty if it has no such field. Of a list, the first item.
  std::string_view field(std::string_view name) const;

  /// These throw std::invalid_argument if the registry lacks the rule.
  Severity severity() const;
  std::string message(Lang lang = Lang::en) const;
  std::vector<std::string> steps(Lang lang = Lang::en) const;

  bool operator==(const Diagnostic&) const = default;
};

/// A JSON object on one line, with the keys rule, file, line, end_line and fields.
std::string to_json(const Diagnostic& diagnostic);

}  // namespace npuport
