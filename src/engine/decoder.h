// The frame of Llama and its relatives: layers that norm first, and a cache that is allocated once.
#pragma once

#include <functional>

#include "engine/blocks.h"
#include "engine/model.h"

namespace npuport::engine {

struct Layer {
  SelfAttention attention;
  GatedMlp mlp;
  RmsNorm attention_norm, mlp_norm;
  /// Of the blocks' outputs, before they join the stream.
  std::optional<RmsNorm> after_attention{}, after_mlp{};
};

/// Its inputs are the embeddings [B, T, H], their positions [B, T], their slots in the cache [T],
/// and which of the cache's first S slots hold no padding [B, S]. Its output is the stream after
/// the last norm. No value is read on the host, so a call can be captured in a graph.
class Decoder : public Model {
 public:
  using MakeLayer = std::function<Layer(const Scope&, const Geometry&)>;

  Decoder(Parameters& parameters, const MakeLayer& make_layer);

  Tensors execute(const Tensors& inputs) override;
  void set_kv_cache(const Tensors& keys, const Tensors& values) override;

 private:
  std::vector<Layer> make_layers(const MakeLayer& make_layer);
  [[nodiscard]] Step make_step(const Tensors& inputs) const;

  const Geometry geometry_;
  const std::vector<Layer> layers_;
  const RmsNorm norm_;
  const Tensor& frequencies_;
  std::vector<LayerCache> cache_;
};

}  // namespace npuport::engine
