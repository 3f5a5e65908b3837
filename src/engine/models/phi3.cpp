// Phi-3 and Phi-4: each block's input projections are stacked in one weight.
#include "engine/decoder.h"

namespace npuport::engine {
namespace {

std::unique_ptr<Model> make_phi3(Parameters& parameters) {
  return std::make_unique<Decoder>(parameters, [&](const Scope& layer, const Geometry& geometry) {
    return Layer{
        .attention{layer["self_attn"], geometry, {.stacked = Stacked::yes}},
        .mlp{layer["mlp"], geometry, Bias::no, Stacked::yes},
        .attention_norm{layer["input_layernorm"], 'H', geometry.epsilon},
        .mlp_norm{layer["post_attention_layernorm"], 'H', geometry.epsilon},
    };
  });
}

const Registration phi3("Phi3Model", make_phi3);

}  // namespace
}  // namespace npuport::engine
