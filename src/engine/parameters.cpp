#include "engine/parameters.h"

#include <charconv>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "base/prose.h"
#include "base/text.h"

namespace npuport::engine {
namespace {

class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text) : text_(text) {}

  bool take(std::string_view token) {
    skip_space();
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(concat({"'", token, "'"}));
  }

  void expect_end() {
    skip_space();
    if (at_ != text_.size()) fail("nothing more");
  }

  /// Call it after the opening quote. No key or value of ours needs an escape or more than
  /// ASCII, and errors quote both, which Python could not show if they were no text.
  std::string rest_of_string() {
    const size_t start = at_;
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    while (at_ < text_.size() && is_plain(text_[at_])) ++at_;
    if (!text_.substr(at_).starts_with('"'))
      fail("a closing quote, with no escape before it and nothing but printable ASCII,");
    return std::string(text_.substr(start, at_++ - start));
  }

  double number(std::string_view key) {
    double value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error == std::errc::result_out_of_range) {
      throw std::runtime_error(concat({"the key \"", key, "\" is too large or too near 0"}));
    }
    if (error != std::errc() || !std::isfinite(value)) {
      fail(concat({"a number, true, false or a string for \"", key, "\""}));
    }
    at_ = end - text_.data();
    return value;
  }

 private:
  void skip_space() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw std::runtime_error(
        concat({"the parameters' JSON needs ", wanted, " at character ", std::to_string(at_ + 1)}));
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

Parameters::Parameters(std::string_view json) {
  JsonCursor cursor(json);
  cursor.expect("{");
  while (!cursor.take("}")) {
    if (!values_.empty()) cursor.expect(",");
    cursor.expect("\"");
    const std::string key = cursor.rest_of_string();
    cursor.expect(":");
    const Value value = cursor.take("true")    ? Value(true)
                        : cursor.take("false") ? Value(false)
                        : cursor.take("\"")    ? Value(cursor.rest_of_string())
                                               : Value(cursor.number(key));
    if (!values_.emplace(key, value).second) {
      throw std::runtime_error(concat({"the key \"", key, "\" is given twice"}));
    }
  }
  cursor.expect_end();
}

template <class T>
T Parameters::get(const char* key, std::optional<T> otherwise, const char* kind) {
  asked_.emplace(key);
  const auto found = values_.find(key);
  if (found == values_.end()) {
    if (otherwise) return *std::move(otherwise);
    std::string given;
    for (const auto& entry : values_) given += (given.empty() ? " among " : ", ") + entry.first;
    throw std::runtime_error(concat({"the key \"", key, "\" is missing", given}));
  }
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  throw std::runtime_error(concat({"the key \"", key, "\" must be ", kind}));
}

int64_t Parameters::count(const char* key, std::optional<int64_t> otherwise) {
  const double value = number(key, otherwise);
  if (value < 1 || value > most || value != std::floor(value)) {
    throw std::runtime_error(
        concat({"the key \"", key, "\" must be a whole number from 1 to ", std::to_string(most)}));
  }
  return static_cast<int64_t>(value);
}

double Parameters::number(const char* key, std::optional<double> otherwise) {
  return get(key, otherwise, "a number");
}

bool Parameters::flag(const char* key, std::optional<bool> otherwise) {
  return get(key, otherwise, "true or false");
}

std::string Parameters::text(const char* key, std::optional<std::string> otherwise) {
  return get(key, std::move(otherwise), "a string");
}

void Parameters::check_keys(const Parameters& reader) const {
  for (const auto& entry : values_) {
    if (reader.asked_.contains(entry.first)) continue;
    const std::vector<std::string> known(reader.asked_.begin(), reader.asked_.end());
    throw std::runtime_error(concat({"the key \"", entry.first, "\" is unknown; it takes ",
                                     known.empty() ? "none" : enumerate(known, "and")}));
  }
}

}  // namespace npuport::engine
