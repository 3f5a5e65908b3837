#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Which two channels turn together.
enum class Pairing : int64_t {
  half,        ///< i and i + D / 2
  interleave,  ///< 2i and 2i + 1
  quarter,     ///< as `half`, within each half
  regrouped,   ///< 2i and 2i + 1, which come out at i and i + D / 2
};

/// The rotary embedding, in float32. The tables have an entry for each channel.
at::Tensor rotary(In x, In cos, In sin, Pairing pairing);

}  // namespace npuport::ops
