// What several modules' bindings need.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "base/diagnostic.h"

namespace npuport::bindings {

inline Lang lang_named(std::string_view name) {
  if (name != "en" && name != "zh")
    throw nanobind::value_error("the language must be 'en' or 'zh'");
  return name == "zh" ? Lang::zh : Lang::en;
}

}  // namespace npuport::bindings
