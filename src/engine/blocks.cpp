#include "engine/blocks.h"

#include "engine/dispatch.h"

namespace npuport::engine {
namespace {

Tensor summed_over(const std::string& group, const Tensor& part) {
  if (group.empty()) return part;
  const auto pending =
      call_operator("_c10d_functional::all_reduce_",
                    {{"input", part}, {"reduce_op", "sum"}, {"group_name", group}});
  return call_operator("_c10d_functional::wait_tensor", {{"tensor", pending[0]}})[0].toTensor();
}

}  // namespace

Geometry::Geometry(Parameters& parameters)
    : layers(parameters.count("layerNum")),
      heads(parameters.count("headNum")),
      key_heads(parameters.count("kvHeadNum", heads)),
      head_width(parameters.count("dk")),
      epsilon(parameters.number("rmsNormEps")),
      rotary_scale(parameters.number("rotaryScale", 1)),
      group(parameters.text("processGroup", "")) {
  TORCH_CHECK(heads % key_heads == 0, "kvHeadNum must divide headNum");
  TORCH_CHECK(head_width % 2 == 0, "dk must be even");
}

SelfAttention::SelfAttention(const Scope& scope, const Geometry& geometry, Options options)
    : geometry_(geometry),
      query_(scope["q_proj"], 'H', geometry.heads * geometry.head_width, options.input_bias),
      key_(scope["k_proj"], 'H', geometry.key_heads * geometry.head_width, options.input_bias),
      value_(scope["v_proj"], 'H', geometry.key_heads * geometry.head_width, options.input_bias),
      output_(scope["o_proj"], geometry.heads * geometry.head_width, 'H', options.output_bias) {
  if (options.head_norms) {
    query_norm_.emplace(scope["q_norm"], geometry.head_width, geometry.epsilon);
    key_norm_.emplace(scope["k_norm"], geometry.head_width, geometry.epsilon);
  }
}

Tensor SelfAttention::operator()(const Step& step, const Tensor& x, const LayerCache& cache) const {
  const Kernels& kernels = step.kernels;
  const auto by_head = [&](const Linear& projection) {
    return projection(kernels, x).view({x.size(0), x.size(1), -1, geometry_.head_width});
  };
  const auto turned = [&](const Tensor& heads, const std::optional<RmsNorm>& norm) {
    return kernels.rotary(norm ? (*norm)(kernels, heads) : heads, step.cos, step.sin)
        .transpose(1, 2);
  };
  const Tensor query = turned(by_head(query_), query_norm_);
  cache.keys.index_copy_(2, step.slots, turned(by_head(key_), key_norm_));
  cache.values.index_copy_(2, step.slots, by_head(value_).transpose(1, 2));

  const int64_t span = step.hidden.size(3);
  const Tensor mixed = kernels.attention(
      {query, cache.keys.narrow(2, 0, span), cache.values.narrow(2, 0, span), step.hidden});
  return summed_over(geometry_.group, output_(kernels, mixed.transpose(1, 2).flatten(2)));
}

GatedMlp::GatedMlp(const Scope& scope, const Geometry& geometry, Bias bias)
    : geometry_(geometry),
      gate_(scope["gate_proj"], 'H', 'I', bias),
      up_(scope["up_proj"], 'H', 'I', bias),
      down_(scope["down_proj"], 'I', 'H', bias) {}

Tensor GatedMlp::operator()(const Step& step, const Tensor& x) const {
  const Kernels& kernels = step.kernels;
  return summed_over(geometry_.group,
                     down_(kernels, kernels.swiglu(gate_(kernels, x), up_(kernels, x))));
}

Tensor Stream::normalized(const Step& step, const RmsNorm& norm) {
  if (!addend_.defined()) return norm(step.kernels, sum_);
  auto [result, sum] =
      step.kernels.add_rms_norm(std::exchange(addend_, {}), sum_, norm.weight, norm.epsilon);
  sum_ = std::move(sum);
  return result;
}

}  // namespace npuport::engine
