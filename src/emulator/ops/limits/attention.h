#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chips/chip.h"
#include "emulator/ops/core/call.h"

namespace npuport::ops {

/// The limits of a fused attention that depend on its layout (data/operators/attention.tsv): the
/// sizes of its axes, and the shapes of its mask.
class AttentionLimits {
 public:
  /// Nothing for an operator that has no such limits on this chip.
  static std::optional<AttentionLimits> of(const Operator& op, const chips::Chip& chip);

  /// Rejects through runtime::reject.
  void check(const Call& call) const;

 private:
  struct Bound {
    char axis;
    int64_t at_most;
  };

  std::vector<Bound> bounds_;
  /// The positions of the arguments.
  size_t query_ = 0;
  size_t key_ = 0;
  size_t mask_ = 0;
  size_t heads_ = 0;
  size_t layout_ = 0;
  size_t sparse_mode_ = 0;
};

}  // namespace npuport::ops
