// A rank that ends before its first collective has no connection to close. On one machine it can
// be missed all the same: each process that loads this library signs in under its parent.
#pragma once

namespace npuport::collectives {

/// Whether our parent started at least `ranks` processes, and fewer than that are still alive.
bool too_few_siblings_remain(int ranks);

}  // namespace npuport::collectives
