#include "engine/decoder.h"

namespace npuport::engine {

Decoder::Decoder(Parameters& parameters, const MakeLayer& make_layer)
    : geometry_(parameters),
      layers_(make_layers(make_layer)),
      norm_(Scope{weights}["norm"], 'H', geometry_.epsilon),
      frequencies_(
          Scope{weights}["rotary_emb"]("inv_freq", {geometry_.rotary_width / 2}, at::kFloat)) {}

std::vector<Layer> Decoder::make_layers(const MakeLayer& make_layer) {
  std::vector<Layer> layers;
  layers.reserve(geometry_.layers);
  for (int64_t index = 0; index < geometry_.layers; ++index) {
    layers.push_back(make_layer(Scope{weights}["layers"][index], geometry_));
  }
  return layers;
}

void Decoder::set_kv_cache(const Tensors& keys, const Tensors& values) {
  check_count("key caches", keys, geometry_.layers, "one for each layer");
  check_count("value caches", values, geometry_.layers, "one for each layer");
  Shapes shapes;
  const Shape shape{'B', geometry_.key_heads, 'C', geometry_.head_width};
  std::vector<LayerCache> cache;
  cache.reserve(keys.size());
  for (size_t index = 0; index < keys.size(); ++index) {
    cache.push_back({shapes.check(c10::str("key cache ", index), keys[index], shape),
                     shapes.check(c10::str("value cache ", index), values[index], shape)});
  }
  cache_ = std::move(cache);
}

Step Decoder::make_step(const Tensors& inputs) const {
  check_count("inputs", inputs, 4, "hidden states, position ids, cache slots and the mask");
  Shapes shapes = weights.shapes();
  TORCH_CHECK(!cache_.empty(), "it has no cache yet; call set_kv_cache first");
  shapes.check("the cache", cache_[0].keys, {'B', geometry_.key_heads, 'C', geometry_.head_width});
  const Tensor x = shapes.check("input 0 (hidden states)", inputs[0], {'B', 'T', 'H'});
  const Tensor positions = shapes.check("input 1 (position ids)", inputs[1], {'B', 'T'}, at::kLong);
  const Tensor slots = shapes.check("input 2 (cache slots)", inputs[2], {'T'}, at::kLong);
  const Tensor is_token = shapes.check("input 3 (the mask)", inputs[3], {'B', 'S'}, at::kBool);
  TORCH_CHECK(0 < shapes['T'] && shapes['T'] <= shapes['S'] && shapes['S'] <= shapes['C'],
              "input 3 (the mask) must span at least the ", shapes['T'],
              " new tokens, which cannot be none, and at most the cache's ", shapes['C'],
              " slots, and it spans ", shapes['S']);

  const Tensor halves = positions.to(at::kFloat).view({x.size(0), -1, 1, 1}) * frequencies_;
  const Tensor angles = at::cat({halves, halves}, -1);
  const Tensor keys = at::arange(shapes['S'], slots.options());
  const Tensor own = slots.unsqueeze(1);
  Tensor earlier = keys < own;
  if (geometry_.window > 0 && geometry_.window < shapes['S']) {
    earlier = earlier & (keys > own - geometry_.window);
  }
  // Padding sees itself, so that no row is empty.
  const Tensor seen = (earlier & is_token.unsqueeze(1)) | (keys == own);
  return {.kernels = Kernels::best_for(x),
          .cos = (angles.cos() * geometry_.rotary_scale).type_as(x),
          .sin = (angles.sin() * geometry_.rotary_scale).type_as(x),
          .slots = slots,
          .hidden = (~seen).unsqueeze(1)};
}

Tensors Decoder::execute(const Tensors& inputs) {
  const Step step = make_step(inputs);
  Stream stream(inputs[0]);
  const auto add = [&](const Tensor& output, const std::optional<RmsNorm>& norm) {
    stream += norm ? (*norm)(step.kernels, output) : output;
  };
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    add(layer.attention(step, stream.normalized(step, layer.attention_norm), cache_[index]),
        layer.after_attention);
    add(layer.mlp(step, stream.normalized(step, layer.mlp_norm)), layer.after_mlp);
  }
  return {stream.normalized(step, norm_)};
}

}  // namespace npuport::engine
