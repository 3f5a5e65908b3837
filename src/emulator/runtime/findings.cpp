#include <cctype>
#include <unordered_set>

#include "base/text.h"
#include "emulator/runtime/boundary.h"
#include "emulator/runtime/observer.h"
#include "emulator/runtime/records.h"

namespace npuport::runtime {
namespace {

std::atomic<Place (*)()> current_locator{nullptr};

struct Reported {
  std::mutex mutex;
  std::unordered_set<std::string> keys;
};

/// The message without its free-standing numbers, so that one fault met with many shapes is one
/// finding. The digits of a name such as float64 stay.
std::string without_numbers(std::string_view message) {
  std::string text;
  for (const unsigned char letter : message) {
    const bool in_name =
        !text.empty() && std::isalnum(static_cast<unsigned char>(text.back())) != 0;
    if (in_name || std::isdigit(letter) == 0) text += static_cast<char>(letter);
  }
  return text;
}

}  // namespace

void set_locator(Place (*locator)()) { current_locator = locator; }

void forget_findings() {
  auto& reported = immortal<Reported>();
  const std::lock_guard lock(reported.mutex);
  reported.keys.clear();
}

Place current_place() {
  const auto locator = current_locator.load();
  return locator != nullptr ? locator() : Place{};
}

void report(std::string_view rule, std::string_view message) {
  report_at(current_place(), rule, message);
}

void report_at(const Place& place, std::string_view rule, std::string_view message) {
  std::string key = concat(
      {rule, "\n", place.file, "\n", std::to_string(place.line), "\n", without_numbers(message)});

  auto& reported = immortal<Reported>();
  const std::lock_guard lock(reported.mutex);
  if (!reported.keys.insert(std::move(key)).second) return;
  record_finding({.rule = std::string(rule),
                  .file = place.file,
                  .line = place.line,
                  .end_line = place.line,
                  .message = std::string(message)});
}

void reject(Status status, std::string_view rule, const std::string& message) {
  report(rule, message);
  if (!keep_going()) throw Error(status, message);
}

void not_emulated(std::string_view what) {
  const std::string message =
      concat({what, " is not emulated. This is a gap in npuport, not a fault of the program."});
  report("not-emulated", message);
  throw Error(Status::not_supported, message);
}

}  // namespace npuport::runtime
