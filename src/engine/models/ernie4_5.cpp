// ERNIE 4.5's dense models: Llama with an interleaved rotary embedding.
#include "engine/decoder.h"

namespace npuport::engine {
namespace {

std::unique_ptr<Model> make_ernie(Parameters& parameters) {
  const Bias bias{parameters.flag("bias", false)};
  return std::make_unique<Decoder>(parameters, [&](const Scope& layer, const Geometry& geometry) {
    return Layer{
        .attention{layer["self_attn"],
                   geometry,
                   {.input_bias = bias, .output_bias = bias, .interleaved = true}},
        .mlp{layer["mlp"], geometry, bias},
        .attention_norm{layer["input_layernorm"], 'H', geometry.epsilon},
        .mlp_norm{layer["post_attention_layernorm"], 'H', geometry.epsilon},
    };
  });
}

const Registration ernie("Ernie4_5Model", make_ernie);

}  // namespace
}  // namespace npuport::engine
