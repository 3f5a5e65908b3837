// The parts of a decoder. Each declares its weights as it is made, so members stand in the order
// of the model's state_dict.
#pragma once

#include <string>

#include "engine/kernels.h"
#include "engine/parameters.h"
#include "engine/weights.h"

namespace npuport::engine {

enum class Bias : bool { no, yes };
/// Whether a block's input projections are stacked in one weight.
enum class Stacked : bool { no, yes };

class Linear {
 public:
  Linear(const Scope& scope, Size from, Size to, Bias bias)
      : weight_(scope("weight", {to, from})),
        bias_(bias == Bias::yes ? &scope("bias", {to}) : nullptr) {}

  Tensor operator()(const Kernels& kernels, const Tensor& x) const {
    return kernels.linear(x, weight_, bias_ != nullptr ? *bias_ : Tensor());
  }

 private:
  const Tensor& weight_;
  const Tensor* bias_;
};

struct RmsNorm {
  RmsNorm(const Scope& scope, Size width, double epsilon)
      : weight(scope("weight", {width})), epsilon(epsilon) {}

  Tensor operator()(const Kernels& kernels, const Tensor& x) const {
    return kernels.rms_norm(x, weight, epsilon);
  }

  const Tensor& weight;
  double epsilon;
};

/// What today's decoders have in common. Under tensor parallelism the heads are this rank's.
struct Geometry {
  explicit Geometry(Parameters& parameters);

  int64_t layers, heads, key_heads, head_width;
  double epsilon;
  /// Multiplies the rotary tables, as YaRN does.
  double rotary_scale;
  /// How many of a head's channels are turned, from the first.
  int64_t rotary_width;
  /// How many of the latest tokens a token sees, itself included; 0 for all.
  int64_t window;
  /// The process group over which the projections back to the stream are summed; may be empty.
  std::string group;
};

/// What all the layers of one call share.
struct Step {
  const Kernels& kernels;
  /// [batch, tokens, 1, rotary width].
  Tensor cos, sin;
  /// Where the new tokens go in the cache.
  Tensor slots;
  /// [batch, 1, tokens, span].
  Tensor hidden;
};

/// One layer's keys and values, each [batch, key heads, capacity, head width].
struct LayerCache {
  Tensor keys, values;
};

/// Causal self-attention with a rotary embedding and grouped keys.
class SelfAttention {
 public:
  struct Options {
    Bias input_bias = Bias::no;
    Bias output_bias = Bias::no;
    /// Whether each head of the queries and the keys has an RMS norm.
    bool head_norms = false;
    Stacked stacked = Stacked::no;
    /// Whether the rotary embedding turns neighbouring channels, and not a head's two halves.
    bool interleaved = false;
  };

  SelfAttention(const Scope& scope, const Geometry& geometry, Options options);
  Tensor operator()(const Step& step, const Tensor& x, const LayerCache& cache) const;

 private:
  [[nodiscard]] Tensor turned(const Step& step, const Tensor& heads) const;

  const Geometry& geometry_;
  bool interleaved_;
  std::vector<Linear> inputs_;
  Linear output_;
  std::optional<RmsNorm> query_norm_, key_norm_;
};

/// down(silu(gate(x)) * up(x)).
class GatedMlp {
 public:
  GatedMlp(const Scope& scope, const Geometry& geometry, Bias bias, Stacked stacked = Stacked::no);
  Tensor operator()(const Step& step, const Tensor& x) const;

 private:
  const Geometry& geometry_;
  std::vector<Linear> inputs_;
  Linear down_;
};

/// The residual stream. A block's output is added only at the next norm, in the same operator.
class Stream {
 public:
  explicit Stream(Tensor start) : sum_(std::move(start)) {}

  Tensor normalized(const Step& step, const RmsNorm& norm);
  void operator+=(Tensor output) { addend_ = std::move(output); }

 private:
  Tensor sum_, addend_;
};

}  // namespace npuport::engine
