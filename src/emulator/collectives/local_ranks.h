// A rank that ends before its first collective has no connection to close. On one machine it can
// be missed all the same: each process that loads this library signs in under its parent.
#pragma once

#include <optional>

namespace npuport::collectives {

/// If our parent started at least `ranks` processes and fewer are still alive: how many are.
std::optional<int> too_few_local_ranks(int ranks);

}  // namespace npuport::collectives
