// What the quantised operators share.
#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// Rounds half to even and saturates, for an integer dtype. Any other gets the values as they are.
at::Tensor rounded_to(In values, Dtype dtype);

/// A scale as float32. One of 64 bits, as npu_trans_quant_param packs it, has that in its low half.
at::Tensor unpacked_scale(In scale);

/// Rounds and stores. An int32 output that is an eighth as wide takes them as packed int4.
void store_quantised(In values, const Output& out);

/// Quantises each row to int8 or int4 by its own largest value, and stores each row's step in
/// `scale`. With an `offset`, the row's range is used, and need not be centred on zero.
void quantise_rows(In values, const Output& out, const Output& scale, const Output& offset = {});

/// The row of `table` for each row of `x`, whose groups end at `ends`.
at::Tensor by_group(In table, In ends, In x);

/// An int32 holds eight int4 along `axis`, the first in its lowest bits. Other dtypes pass through.
at::Tensor unpacked_int4(In packed, int64_t axis = -1);

}  // namespace npuport::ops
