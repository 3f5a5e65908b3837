#include "emulator/observer/warnings.h"

#include <iostream>
#include <streambuf>
#include <string_view>

#include "base/text.h"

namespace npuport::observer {
namespace {

bool is_idle_warning(std::string_view text) {
  return contains_any(
      text, {"] Warning: The current CANN and Soc versions require processing for 32 padding size",
             "] Warning: Non finite check and unscale on NPU device!",
             // It names no line, and torch's own GradScaler sets it off. Where the program is the
             // cause, a `silent-float32` finding has the line.
             "] Warning: Device do not support double dtype now"});
}

/// c10 writes each message of its log in one piece.
class WarningFilter : public std::streambuf {
 public:
  explicit WarningFilter(std::streambuf* next) : next_(next) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    return is_idle_warning(std::string_view(text, size)) ? size : next_->sputn(text, size);
  }
  int overflow(int c) override { return c == EOF ? 0 : next_->sputc(static_cast<char>(c)); }
  int sync() override { return next_->pubsync(); }

  std::streambuf* next_;
};

}  // namespace

void drop_idle_warnings() {
  // Never freed, as destructors write to std::cerr too.
  static auto* const filter = new WarningFilter(std::cerr.rdbuf());
  std::cerr.rdbuf(filter);
}

}  // namespace npuport::observer
