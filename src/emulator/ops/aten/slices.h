// Many of ATen's kernels make whole copies of their operands, in host memory that the C library
// then keeps. Taking a large batch a few samples at a time bounds those copies.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Some consecutive samples of a batch, or channels of an image.
struct Slice {
  int64_t first;
  int64_t count;  ///< 0 stands for the whole tensor, whatever its shape.

  [[nodiscard]] bool is_whole() const { return count == 0; }
  [[nodiscard]] Output of(In tensor, int64_t axis = 0) const {
    return {is_whole() || !tensor.defined() ? tensor : tensor.narrow(axis, first, count)};
  }
};

/// Divides the first axis of two tensors. `shared` is the size of what each step copies again, such
/// as a weight. A call in which the two differ stays whole, for ATen to reject.
inline std::vector<Slice> in_slices(In input, In output, int64_t shared = 0) {
  constexpr int64_t kElementsAtOnce = int64_t{1} << 20;
  const int64_t elements = std::max(input.numel(), output.numel());
  const int64_t most = std::max(kElementsAtOnce, 4 * shared) * at::get_num_threads();
  if (elements <= most || input.dim() != output.dim() || input.size(0) != output.size(0) ||
      input.size(0) < 2) {
    return {{0, 0}};
  }
  const int64_t batch = input.size(0), steps = std::min(batch, (elements + most - 1) / most);
  const int64_t each = (batch + steps - 1) / steps;
  std::vector<Slice> slices;
  for (int64_t first = 0; first < batch; first += each) {
    slices.push_back({first, std::min(each, batch - first)});
  }
  return slices;
}

}  // namespace npuport::ops
