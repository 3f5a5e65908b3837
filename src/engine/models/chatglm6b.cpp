// ChatGLM-6B's layers, with the tensors in the order of the acltransformer library. The embedding,
// the last norm and the head are the caller's. Tensors are [tokens, batch, ...].
#include "engine/blocks.h"
#include "engine/model.h"

namespace npuport::engine {
namespace {

struct GlmSettings {
  explicit GlmSettings(Parameters& parameters)
      : layers(parameters.count("layerNum")),
        heads(parameters.count("headNum")),
        head_width(parameters.count("dk")),
        epsilon(parameters.number("layerNormEps")),
        residual_scale(parameters.number("residualAddScale")),
        gelu(parameters.text("gelu", "tanh")) {
    parameters.flag("transKey", true);  // It chose a layout inside the original, and no result.
    TORCH_CHECK(parameters.count("beginNormAxis", 2) == 2,
                "beginNormAxis must be 2: ChatGLM normalises the last axis alone");
    TORCH_CHECK(parameters.count("beginParamsAxis", 1) <= 2, "beginParamsAxis must be 1 or 2");
    TORCH_CHECK(gelu == "tanh" || gelu == "fast", R"(gelu must be "tanh" or "fast")");
    TORCH_CHECK(head_width % 4 == 0, "dk must be a multiple of 4");
  }

  [[nodiscard]] int64_t width() const { return heads * head_width; }

  int64_t layers, heads, head_width;
  double epsilon, residual_scale;
  std::string gelu;
};

struct LayerNorm {
  LayerNorm(const Scope& scope, const GlmSettings& settings)
      : weight(scope("weight", {settings.width()})),
        bias(scope("bias", {settings.width()})),
        epsilon(settings.epsilon) {}

  Tensor operator()(const Tensor& x) const {
    return at::layer_norm(x, weight.sizes(), weight, bias, epsilon);
  }

  const Tensor &weight, &bias;
  double epsilon;
};

struct GlmLayer {
  GlmLayer(const Scope& scope, const GlmSettings& settings)
      : attention_norm(scope["input_layernorm"], settings),
        query_key_value(scope["attention.query_key_value"], settings.width(), 3 * settings.width(),
                        Bias::yes),
        output(scope["attention.dense"], settings.width(), settings.width(), Bias::yes),
        mlp_norm(scope["post_attention_layernorm"], settings),
        up(scope["mlp.dense_h_to_4h"], settings.width(), 'I', Bias::yes),
        down(scope["mlp.dense_4h_to_h"], 'I', settings.width(), Bias::yes) {}

  LayerNorm attention_norm;
  Linear query_key_value, output;
  LayerNorm mlp_norm;
  Linear up, down;
};

/// Each half of a head turns by a position of its own. So here the halves count as heads, and the
/// tables are [tokens * batch, 1, 2, width / 2].
struct TwoPositions {
  Tensor cos, sin;

  [[nodiscard]] Tensor turn(const Kernels& kernels, const Tensor& x) const {
    const Tensor halves = x.reshape({cos.size(0), -1, 2, cos.size(3)});
    return kernels.rotary(halves, cos, sin).reshape(x.sizes());
  }
};

class ChatGlm : public Model {
 public:
  ChatGlm(Parameters& parameters, bool takes_past, bool fuses)
      : settings_(parameters), takes_past_(takes_past), fuses_(fuses) {
    for (int64_t index = 0; index < settings_.layers; ++index) {
      layers_.emplace_back(Scope{weights}["layers"][index], settings_);
    }
  }

  Tensors execute(const Tensors& inputs) override {
    const Tensor hidden = check(inputs);
    const Kernels& kernels = fuses_ ? Kernels::best_for(inputs[0]) : Kernels::plain();
    const auto rows_of = [&](const Tensor& table) {
      return at::embedding(table.squeeze(1), inputs[1].permute({2, 0, 1}).reshape({-1, 1, 2}));
    };
    const TwoPositions positions{rows_of(inputs[2]), rows_of(inputs[3])};
    const auto by_head = [](const Tensor& tensor) { return tensor.permute({1, 2, 0, 3}); };

    const int64_t count = settings_.layers;
    Tensors outputs(1 + 2 * count);
    Tensor x = inputs[0];
    for (int64_t index = 0; index < count; ++index) {
      const GlmLayer& layer = layers_[index];
      x = layer.attention_norm(x);
      const Tensors parts =
          layer.query_key_value(kernels, x).unflatten(2, {settings_.heads, -1}).chunk(3, -1);
      Tensor keys = positions.turn(kernels, parts[1]);
      Tensor values = parts[2].contiguous();
      if (takes_past_) {
        keys = at::cat({inputs[5 + index], keys});
        values = at::cat({inputs[5 + count + index], values});
      }
      const Tensor mixed =
          kernels.attention({by_head(positions.turn(kernels, parts[0])), by_head(keys),
                             by_head(values), hidden, /*headroom=*/index + 1.0});
      // What is added back is the normalised value.
      x = at::add(layer.output(kernels, mixed.permute({2, 0, 1, 3}).flatten(2)), x,
                  settings_.residual_scale);

      x = layer.mlp_norm(x);
      const Tensor wide = layer.up(kernels, x);
      const Tensor active =
          settings_.gelu == "fast" ? kernels.fast_gelu(wide) : kernels.tanh_gelu(wide);
      x = at::add(layer.down(kernels, active), x, settings_.residual_scale);
      outputs[1 + index] = keys;
      outputs[1 + count + index] = values;
    }
    outputs[0] = x;
    return outputs;
  }

 private:
  /// Gives the mask as [batch, 1, tokens, keys].
  [[nodiscard]] Tensor check(const Tensors& inputs) const {
    const int64_t count = takes_past_ ? settings_.layers : 0;
    check_count("inputs", inputs, 5 + 3 * count,
                c10::str("hidden states, position ids, cos, sin and the mask",
                         takes_past_ ? ", then each layer's keys, values and id" : ""));
    Shapes shapes = weights.shapes();
    shapes.check("input 0 (hidden states)", inputs[0], {'T', 'B', settings_.width()});
    shapes.check("input 1 (position ids)", inputs[1], {'B', 2, 'T'}, at::kLong);
    shapes.check("input 2 (cos)", inputs[2], {'P', 1, settings_.head_width / 2});
    shapes.check("input 3 (sin)", inputs[3], {'P', 1, settings_.head_width / 2});
    for (int64_t index = 0; index < 2 * count; ++index) {
      shapes.check(c10::str("input ", 5 + index, " (past ", index < count ? "keys" : "values",
                            " of layer ", index % count, ")"),
                   inputs[5 + index], {'S', 'B', settings_.heads, settings_.head_width});
    }
    const Tensor& mask = inputs[4];
    shapes.check("input 4 (the mask)", mask, Shape(mask.sizes().begin(), mask.sizes().end()),
                 at::kBool);
    const std::vector<int64_t> full{shapes['B'], 1, shapes['T'],
                                    shapes['T'] + (takes_past_ ? shapes['S'] : 0)};
    TORCH_CHECK(at::is_expandable_to(mask.sizes(), full), "input 4 (the mask) must broadcast to ",
                at::IntArrayRef(full), ", and it has the shape ", mask.sizes());
    return mask.expand(full).contiguous();
  }

  const GlmSettings settings_;
  const bool takes_past_, fuses_;
  std::vector<GlmLayer> layers_;
};

template <bool kTakesPast, bool kFuses>
std::unique_ptr<Model> make_chatglm(Parameters& parameters) {
  return std::make_unique<ChatGlm>(parameters, kTakesPast, kFuses);
}

const Registration chatglm[] = {
    {"ChatGlm6BEncoderWithoutFusionModel", make_chatglm<false, false>},
    {"ChatGlm6BDecoderWithoutFusionModel", make_chatglm<true, false>},
    {"ChatGlm6BEncoderWithFusionModel", make_chatglm<false, true>},
    {"ChatGlm6BDecoderWithFusionModel", make_chatglm<true, true>},
};

}  // namespace
}  // namespace npuport::engine
