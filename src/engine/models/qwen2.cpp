// Qwen2 and Qwen2.5: the queries, keys and values have a bias.
#include "engine/decoder.h"

namespace npuport::engine {
namespace {

std::unique_ptr<Model> make_qwen2(Parameters& parameters) {
  return std::make_unique<Decoder>(parameters, [&](const Scope& layer, const Geometry& geometry) {
    return Layer{
        .attention{layer["self_attn"], geometry, {.input_bias = Bias::yes}},
        .mlp{layer["mlp"], geometry, Bias::no},
        .attention_norm{layer["input_layernorm"], 'H', geometry.epsilon},
        .mlp_norm{layer["post_attention_layernorm"], 'H', geometry.epsilon},
    };
  });
}

const Registration qwen2("Qwen2Model", make_qwen2);

}  // namespace
}  // namespace npuport::engine
