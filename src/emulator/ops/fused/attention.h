// What all the attention operators share: layouts, masks and the arithmetic.
#pragma once

#include "emulator/ops/operator.h"

namespace npuport::ops {

/// A view of `tensor` as [batch, heads, sequence, width]. Packed sequences make a batch of one.
at::Tensor by_head(In tensor, Text layout, int64_t heads);

/// Where one of several packed sequences lies.
struct Span {
  int64_t start;
  int64_t length;

  [[nodiscard]] at::Tensor of(In by_head) const { return by_head.narrow(2, start, length); }
};

/// The sequences that end at `ends`. Zeros after the last stand for sequences left out.
std::vector<Span> packed_spans(Ints ends, int64_t total);

/// Which keys each query may see: a mask, a `sparse_mode` and the reach of a band.
class Masking {
 public:
  enum Mode : int64_t {
    kBandAndMask,
    kMask,
    kTopLeftCausal,
    kBottomRightCausal,
    kBand,
    kPrefixMask,
    kPrefix,
  };

  Masking() = default;
  /// Reports a mode that the chip would not apply as the caller thinks.
  Masking(at::Tensor mask, int64_t mode, int64_t before, int64_t after, Ints prefixes = {});

  /// The part that concerns one sequence of the batch.
  [[nodiscard]] Masking of_sequence(int64_t index) const;

  /// True where a query may not see a key. It is undefined if there is no mask.
  [[nodiscard]] at::Tensor hidden(int64_t queries, int64_t keys) const;
  [[nodiscard]] bool hides_nothing() const { return !mask_.defined(); }
  /// Whether query i sees the keys up to i, and no others.
  [[nodiscard]] bool is_causal(int64_t queries, int64_t keys) const;

 private:
  at::Tensor mask_;
  int64_t mode_ = kBandAndMask;
  int64_t before_ = 0;
  int64_t after_ = 0;
  Ints prefixes_;
};

/// softmax(scale * q k^T + bias) v. Its tensors are by head and in float32, and several query
/// heads may share a key head.
struct Attention {
  at::Tensor q;
  at::Tensor k;
  at::Tensor v;
  double scale;
  Masking masking;
  /// These three may be undefined. `dropout` multiplies the weights, and a head's `sink` is the
  /// score of one more key, which has no value.
  at::Tensor bias;
  at::Tensor dropout;
  at::Tensor sink;
  /// Whether only `row_max + log(row_sum)` matters, so that the scores need never be held at once.
  bool may_tile = true;

  /// A row that sees no key gives zeros, and its sum is zero.
  struct Result {
    at::Tensor out;
    at::Tensor row_max;
    at::Tensor row_sum;
  };
  [[nodiscard]] Result forward() const;

  /// `bias` has the shape of the scores. It and `sink` may be undefined where those are.
  struct Gradients {
    at::Tensor q;
    at::Tensor k;
    at::Tensor v;
    at::Tensor bias;
    at::Tensor sink;
  };
  [[nodiscard]] Gradients backward(In grad, const Result& result) const;
};

/// A view of an input of which only a part is read, such as a mask. It is undefined if absent.
inline at::Tensor unchecked(Raw tensor) {
  return tensor != nullptr ? tensor->view() : at::Tensor();
}

}  // namespace npuport::ops

/// torch_npu asks for the largest workspace of an operator whose lengths change between replays.
#define HAS_MAX_WORKSPACE(name)                                        \
  NPUPORT_CANN_API name##_signature::Prepare name##GetMaxWorkspaceSize \
      __attribute__((ifunc(#name "_resolve")))
