// GLM-4: an interleaved rotary embedding, and from its 0414 release a norm after each block too.
#include "engine/decoder.h"

namespace npuport::engine {
namespace {

std::unique_ptr<Model> make_glm4(Parameters& parameters) {
  const Bias bias{parameters.flag("attentionBias", true)};
  const bool output_norms = parameters.flag("outputNorms", true);
  const auto after = [&](const Scope& scope, const Geometry& geometry) -> std::optional<RmsNorm> {
    if (!output_norms) return std::nullopt;
    return RmsNorm(scope, 'H', geometry.epsilon);
  };
  return std::make_unique<Decoder>(parameters, [&](const Scope& layer, const Geometry& geometry) {
    return Layer{
        .attention{layer["self_attn"], geometry, {.input_bias = bias, .interleaved = true}},
        .mlp{layer["mlp"], geometry, Bias::no, Stacked::yes},
        .attention_norm{layer["input_layernorm"], 'H', geometry.epsilon},
        .mlp_norm{layer["post_attention_layernorm"], 'H', geometry.epsilon},
        .after_attention = after(layer["post_self_attn_layernorm"], geometry),
        .after_mlp = after(layer["post_mlp_layernorm"], geometry),
    };
  });
}

const Registration glm4("Glm4Model", make_glm4);

}  // namespace
}  // namespace npuport::engine
