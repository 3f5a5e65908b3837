#include "base/prose.h"

#include "base/text.h"

namespace npuport {

std::string enumerate(std::span<const std::string> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : concat({" ", conjunction, " "});
    text += items[i];
  }
  return text;
}

std::string shape_text(std::span<const std::int64_t> sizes) {
  std::string text;
  for (const std::int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return concat({"(", text, ")"});
}

}  // namespace npuport
