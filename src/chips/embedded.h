#pragma once

#include <span>
#include <string_view>

namespace npuport::chips {

struct EmbeddedTable {
  std::string_view name;  ///< Its path under data/, without ".tsv".
  std::string_view text;
};

/// The files of data/. The build generates the definition.
std::span<const EmbeddedTable> embedded_tables();

}  // namespace npuport::chips
