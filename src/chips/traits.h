#pragma once

#include <string_view>

#include "chips/chip.h"

namespace npuport::chips {

/// Whether data/traits.tsv lists the chip under this trait. Throws std::out_of_range if it has no
/// such trait.
bool has_trait(const Chip& chip, std::string_view trait);

}  // namespace npuport::chips
