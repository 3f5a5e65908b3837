// Llama 1 to 3, and the models that share its layout, such as SmolLM2 and Mistral.
#include "engine/decoder.h"

namespace npuport::engine {
namespace {

std::unique_ptr<Model> make_llama(Parameters& parameters) {
  const Bias bias{parameters.flag("attentionBias", false)};
  const Bias mlp_bias{parameters.flag("mlpBias", false)};
  return std::make_unique<Decoder>(parameters, [&](const Scope& layer, const Geometry& geometry) {
    return Layer{
        .attention{layer["self_attn"], geometry, {.input_bias = bias, .output_bias = bias}},
        .mlp{layer["mlp"], geometry, mlp_bias},
        .attention_norm{layer["input_layernorm"], 'H', geometry.epsilon},
        .mlp_norm{layer["post_attention_layernorm"], 'H', geometry.epsilon},
    };
  });
}

const Registration llama("LlamaModel", make_llama);

}  // namespace
}  // namespace npuport::engine
