#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opgen/lexical.h"

namespace npuport::opgen {

/// A node of a YAML file. Scalars stay text, so "no" and "2.10" are what was typed.
struct Document {
  enum class Shape : std::uint8_t { text, list, map };

  std::string name;  ///< Its key, within a map.
  int line = 1;      ///< Of its key, if it has one.
  int last_line = 1;
  Shape shape = Shape::text;
  std::string text;
  std::vector<Document> items;  ///< Of a list or a map.

  const Document* find(std::string_view key) const { return find_named(items, key); }
};

}  // namespace npuport::opgen
