// The steps that models are made of. This class does each in plain ATen, on any device, and so
// says what it means. A device's subclass overrides those that it can do better.
#pragma once

#include <utility>

#include "engine/shapes.h"

namespace npuport::engine {

struct AttentionInputs {
  /// [batch, heads, tokens, width]. Several query heads may share a key head.
  Tensor query, key, value;
  /// [batch, 1, tokens, keys], true where a token may not see a key. Each token sees some key.
  Tensor hidden;
  /// Scores are computed this many times smaller, then widened, so that float16 does not overflow.
  double headroom = 1;
};

class Kernels {
 public:
  virtual ~Kernels() = default;

  static const Kernels& plain();
  /// The quickest for the device that a tensor is on.
  static const Kernels& best_for(const Tensor& tensor);

  /// `bias` may be undefined.
  [[nodiscard]] virtual Tensor linear(const Tensor& x, const Tensor& weight,
                                      const Tensor& bias) const;
  [[nodiscard]] virtual Tensor rms_norm(const Tensor& x, const Tensor& weight,
                                        double epsilon) const;
  /// The norm of `x + residual`, and that sum.
  [[nodiscard]] virtual std::pair<Tensor, Tensor> add_rms_norm(const Tensor& x,
                                                               const Tensor& residual,
                                                               const Tensor& weight,
                                                               double epsilon) const;
  /// Turns channel i with channel i + width / 2. `x` has four axes, and the tables one head.
  [[nodiscard]] virtual Tensor rotary(const Tensor& x, const Tensor& cos, const Tensor& sin) const;
  /// silu(gate) * up.
  [[nodiscard]] virtual Tensor swiglu(const Tensor& gate, const Tensor& up) const;
  [[nodiscard]] virtual Tensor tanh_gelu(const Tensor& x) const;
  /// x * sigmoid(1.702 x).
  [[nodiscard]] virtual Tensor fast_gelu(const Tensor& x) const;
  /// softmax(q k / sqrt(width)) v, in the query's shape.
  [[nodiscard]] virtual Tensor attention(const AttentionInputs& inputs) const;
};

const Kernels& cpu_kernels();
const Kernels& npu_kernels();

}  // namespace npuport::engine
