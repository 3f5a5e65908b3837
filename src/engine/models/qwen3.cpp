// Qwen3: each head of the queries and the keys is normalised before it is turned.
#include "engine/decoder.h"

namespace npuport::engine {
namespace {

std::unique_ptr<Model> make_qwen3(Parameters& parameters) {
  const Bias bias{parameters.flag("attentionBias", false)};
  return std::make_unique<Decoder>(parameters, [&](const Scope& layer, const Geometry& geometry) {
    return Layer{
        .attention{layer["self_attn"],
                   geometry,
                   {.input_bias = bias, .output_bias = bias, .head_norms = true}},
        .mlp{layer["mlp"], geometry, Bias::no},
        .attention_norm{layer["input_layernorm"], 'H', geometry.epsilon},
        .mlp_norm{layer["post_attention_layernorm"], 'H', geometry.epsilon},
    };
  });
}

const Registration qwen3("Qwen3Model", make_qwen3);

}  // namespace
}  // namespace npuport::engine
