#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>

namespace npuport::engine {

/// A model's settings: one JSON object whose values are numbers, booleans and strings.
/// Whatever is wrong is a std::runtime_error that names the key, or the place in the text.
class Parameters {
 public:
  explicit Parameters(std::string_view json);

  /// A key is required unless `otherwise` is given.
  int64_t count(const char* key, std::optional<int64_t> otherwise = {});
  double number(const char* key, std::optional<double> otherwise = {});
  bool flag(const char* key, std::optional<bool> otherwise = {});
  std::string text(const char* key, std::optional<std::string> otherwise = {});

  /// Fails if there is a key that `reader` has not been asked for.
  void check_keys(const Parameters& reader) const;

  /// The largest value of count(), whose smallest is 1.
  static constexpr int64_t most = 4096;

 private:
  using Value = std::variant<double, bool, std::string>;

  template <class T>
  T get(const char* key, std::optional<T> otherwise, const char* kind);

  std::map<std::string, Value, std::less<>> values_;
  std::set<std::string, std::less<>> asked_;
};

}  // namespace npuport::engine
