#include "chips/traits.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "chips/table.h"

namespace npuport::chips {

bool has_trait(const Chip& chip, std::string_view trait) {
  const auto rows = Table::get("traits").rows();
  const auto row = std::ranges::find(rows, trait, &Row::key);
  if (row == rows.end()) throw std::out_of_range(concat({"there is no trait '", trait, "'"}));
  return row->applies_to({.chip = chip});
}

}  // namespace npuport::chips
