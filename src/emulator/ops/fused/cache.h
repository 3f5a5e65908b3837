#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Writes each of `rows` to its slot of a cache [blocks, slots, ...]. A negative slot is skipped.
void write_slots(In cache, In slots, In rows);

/// Writes each of a batch's `updates` into `cache`, along `axis` from its start. `starts` is
/// [batch], or [updates, 2] with the cache's batch index first.
void write_from(In cache, In starts, In updates, int64_t axis);

/// The last axis of `indices` holds one index into the first axes. A negative one is skipped.
void write_at(In self, In indices, In updates);

}  // namespace npuport::ops
