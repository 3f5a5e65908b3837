// npu_fusion_attention, and through it scaled_dot_product_attention, apart from its C interfaces.
#pragma once

#include "emulator/ops/fused/attention.h"

namespace npuport::ops {

struct TrainingAttention {
  using Maybe = std::optional<at::Tensor>;

  struct Inputs {
    at::Tensor query;
    at::Tensor key;
    at::Tensor value;
    Text layout;
    int64_t heads;
    double scale;
    Maybe sink;
    /// More channels of the query and of the key.
    Maybe query_rope;
    Maybe key_rope;
  } inputs;

  Masking masking;

  struct Bias {
    enum Kind : int64_t { kAfterScale, kBeforeScale };
    Maybe values;
    int64_t kind = kBeforeScale;
  } bias;

  /// The 950 gets no mask, and draws its own from the seed and the offset.
  struct Dropout {
    Maybe mask;
    double keep;
    int64_t seed;
    int64_t offset;
  } dropout;

  /// For the layout TND.
  struct Packing {
    Ints query_ends;
    Ints key_ends;
    /// "same_as_input", or else each sequence's statistics lie head by head.
    Text statistics_layout;
  } packing;

  /// The statistics hold each row's value eight times.
  void forward(const Output& row_max, const Output& row_sum, const Output& out) const;

  /// The last four may be absent.
  struct Gradients {
    Output query;
    Output key;
    Output value;
    Output bias;
    Output sink;
    Output query_rope;
    Output key_rope;
  };
  void backward(In grad, In row_max, In row_sum, In result, const Gradients& gradients) const;
};

}  // namespace npuport::ops
