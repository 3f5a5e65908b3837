#include "engine/blocks.h"

#include <algorithm>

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

std::vector<Linear> attention_inputs(const Scope& scope, const Geometry& geometry,
                                     const SelfAttention::Options& options) {
  const int64_t queries = geometry.heads * geometry.head_width;
  const int64_t keys = geometry.key_heads * geometry.head_width;
  const Bias bias = options.input_bias;
  if (options.stacked == Stacked::yes) {
    return {Linear(scope["qkv_proj"], 'H', queries + 2 * keys, bias)};
  }
  return {Linear(scope["q_proj"], 'H', queries, bias), Linear(scope["k_proj"], 'H', keys, bias),
          Linear(scope["v_proj"], 'H', keys, bias)};
}

std::vector<Linear> mlp_inputs(const Scope& scope, Bias bias, Stacked stacked) {
  if (stacked == Stacked::yes) return {Linear(scope["gate_up_proj"], 'H', 'G', bias)};
  return {Linear(scope["gate_proj"], 'H', 'I', bias), Linear(scope["up_proj"], 'H', 'I', bias)};
}

Tensors projected(const Kernels& kernels, const std::vector<Linear>& projections, const Tensor& x) {
  Tensors results;
  results.reserve(projections.size());
  for (const Linear& projection : projections) results.push_back(projection(kernels, x));
  return results;
}

}  // namespace

Geometry::Geometry(Parameters& parameters)
    : layers(parameters.count("layerNum")),
      heads(parameters.count("headNum")),
      key_heads(parameters.count("kvHeadNum", heads)),
      head_width(parameters.count("dk")),
      epsilon(parameters.number("rmsNormEps")),
      rotary_scale(parameters.number("rotaryScale", 1)),
      rotary_width(parameters.count("rotaryDim", head_width)),
      window(static_cast<int64_t>(std::clamp(parameters.number("slidingWindow", 0), -1., 1e18))),
      group(parameters.text("processGroup", "")) {
  TORCH_CHECK(heads % key_heads == 0, "kvHeadNum must divide headNum");
  TORCH_CHECK(head_width % 2 == 0, "dk must be even");
  TORCH_CHECK(rotary_width % 2 == 0 && rotary_width <= head_width,
              "rotaryDim must be even, and at most dk");
  TORCH_CHECK(window >= 0, "slidingWindow cannot be below 0");
}

SelfAttention::SelfAttention(const Scope& scope, const Geometry& geometry, Options options)
    : geometry_(geometry),
      interleaved_(options.interleaved),
      inputs_(attention_inputs(scope, geometry, options)),
      output_(scope["o_proj"], geometry.heads * geometry.head_width, 'H', options.output_bias) {
  if (options.head_norms) {
    query_norm_.emplace(scope["q_norm"], geometry.head_width, geometry.epsilon);
    key_norm_.emplace(scope["k_norm"], geometry.head_width, geometry.epsilon);
  }
}

Tensor SelfAttention::turned(const Step& step, const Tensor& heads) const {
  const int64_t width = geometry_.rotary_width;
  Tensor part = heads.narrow(3, 0, width);
  if (interleaved_) part = part.unflatten(3, {-1, 2}).mT().flatten(3);
  part = step.kernels.rotary(part, step.cos, step.sin);
  if (interleaved_) part = part.unflatten(3, {2, -1}).mT().flatten(3);
  if (width < geometry_.head_width) part = at::cat({part, heads.slice(3, width)}, 3);
  return part.transpose(1, 2);
}

Tensor SelfAttention::operator()(const Step& step, const Tensor& x, const LayerCache& cache) const {
  const Kernels& kernels = step.kernels;
  Tensors parts = projected(kernels, inputs_, x);
  for (Tensor& part : parts) part = part.unflatten(2, {-1, geometry_.head_width});
  if (parts.size() == 1) {
    parts =
        parts[0].split_with_sizes({geometry_.heads, geometry_.key_heads, geometry_.key_heads}, 2);
  }
  const Tensor query = turned(step, query_norm_ ? (*query_norm_)(kernels, parts[0]) : parts[0]);
  const Tensor key = turned(step, key_norm_ ? (*key_norm_)(kernels, parts[1]) : parts[1]);
  cache.keys.index_copy_(2, step.slots, key);
  cache.values.index_copy_(2, step.slots, parts[2].transpose(1, 2));

  const int64_t span = step.hidden.size(3);
  const Tensor mixed = kernels.attention(
      {query, cache.keys.narrow(2, 0, span), cache.values.narrow(2, 0, span), step.hidden});
  return summed_over(geometry_.group, output_(kernels, mixed.transpose(1, 2).flatten(2)));
}

GatedMlp::GatedMlp(const Scope& scope, const Geometry& geometry, Bias bias, Stacked stacked)
    : geometry_(geometry),
      inputs_(mlp_inputs(scope, bias, stacked)),
      down_(scope["down_proj"], 'I', 'H', bias) {}

Tensor GatedMlp::operator()(const Step& step, const Tensor& x) const {
  const Kernels& kernels = step.kernels;
  Tensors parts = projected(kernels, inputs_, x);
  if (parts.size() == 1) parts = parts[0].chunk(2, -1);
  return summed_over(geometry_.group, down_(kernels, kernels.swiglu(parts.at(0), parts.at(1))));
}

Tensor Stream::normalized(const Step& step, const RmsNorm& norm) {
  if (!addend_.defined()) return norm(step.kernels, sum_);
  auto [result, sum] =
      step.kernels.add_rms_norm(std::exchange(addend_, {}), sum_, norm.weight, norm.epsilon);
  sum_ = std::move(sum);
  return result;
}

}  // namespace npuport::engine
