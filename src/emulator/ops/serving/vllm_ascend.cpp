// The aclnn operators that vllm-ascend's wheel brings. Its own library of them cannot load without
// CANN, and vllm_ascend_C then looks here.
#include "emulator/ops/fused/cache.h"
#include "emulator/ops/fused/experts.h"
#include "emulator/ops/fused/normalization.h"
#include "emulator/ops/fused/quantization.h"
#include "emulator/ops/fused/rotary.h"

namespace npuport::ops {

OPERATOR(aclnnAddRmsNormBias, In x1, In x2, In gamma, MaybeIn beta, double epsilon, Out out,
         Out rstd, Out sum) {
  require(x1.sizes() == x2.sizes(), "the terms have the shapes ", x1.sizes(), " and ", x2.sizes());
  const at::Tensor total = x1 + x2;
  const auto [norm, inverse] = rms_norm(total, gamma, epsilon);
  out = beta ? norm + *beta : norm;
  rstd.store_reshaped(inverse);
  sum = total;
}

/// The second result is the first, after its rounding.
OPERATOR(aclnnRmsNormCast, In x, In gamma, double epsilon, Out out, Out in_float32) {
  out = std::get<0>(rms_norm(x, gamma, epsilon));
  in_float32.store(out);
}

/// vllm_ascend_C passes nothing for a second result.
OPERATOR(aclnnRmsNormDynamicQuant, In x, In gamma, MaybeIn smoothing, Raw unused1, MaybeIn beta,
         double epsilon, Flags unused2, Ints unused3, Out out, Raw unused4, Out scale,
         Raw unused5) {
  at::Tensor norm = std::get<0>(rms_norm(x, gamma, epsilon));
  if (beta) norm += *beta;
  quantise_rows(smoothing ? norm * *smoothing : norm, out, scale);
}

OPERATOR(aclnnInplacePartialRotaryMul, InOut x, In cos, In sin, int pairing, Ints channels,
         bool reversed) {
  require(channels.size() == 2, "partial_slice is a start and an end, and not ", channels);
  const Output part{x.slice(-1, channels[0], channels[1])};
  part.store(rotary(part, cos, reversed ? -sin : sin, static_cast<Pairing>(pairing)));
}

OPERATOR(aclnnScatterNdUpdateSk, Out self, In indices, Moved updates, Ints strides) {
  write_at(self, indices, updates);
}

/// The gate of Kimi's SiTU layers. `counts` has each group's rows, and those past the last group
/// stay unwritten.
OPERATOR(aclnnDequantSituQuant, Moved x, MaybeIn scale, MaybeIn row_scale, MaybeIn bias,
         MaybeIn smoothing, MaybeIn offset, MaybeIn counts, double gate_bound, double linear_bound,
         bool activate_left, Text mode, Out out, Out out_scale) {
  if (mode != "dynamic" || smoothing) not_emulated("with a static quantisation or a smoothing");
  const at::Tensor ends = counts ? counts->clamp_min(0).cumsum(0) : at::full({1}, x.size(0));
  const int64_t rows = std::min(ends[-1].item<int64_t>(), x.size(0));
  const auto used = [&](In all) { return all.narrow(0, 0, rows); };
  const auto for_rows = [&](In table) {
    return by_group(table.reshape({-1, x.size(1)}), ends, used(x));
  };
  check_written(used(x));
  at::Tensor values = used(x).to(at::kFloat);
  if (scale) values = values * for_rows(*scale);
  if (row_scale) values = values * used(row_scale->reshape({-1, 1}));
  if (bias) values = values + for_rows(*bias);
  const auto bounded = [](In half, double bound) { return (half / bound).tanh_().mul_(bound); };
  const std::vector<at::Tensor> halves = values.chunk(2, -1);
  In gate = halves[activate_left ? 0 : 1];
  In linear = halves[activate_left ? 1 : 0];
  const at::Tensor gated = bounded(gate, gate_bound).mul_(gate.sigmoid());
  quantise_rows(gated.mul_(linear_bound > 0 ? bounded(linear, linear_bound) : linear),
                Output{used(out)}, Output{used(out_scale)});
}

/// As aclnnMoeGatingTopK, with a third kind of score. A token of text may have its experts in a
/// table, and one of an image has its own bias. `replicas` gives each expert's copy for a row.
OPERATOR(aclnnMoeGatingTopKHash, In x, MaybeIn bias, MaybeIn tokens, MaybeIn experts_of_token,
         MaybeIn image_bias, MaybeIn replicas, int64_t count, int64_t groups_kept, int64_t groups,
         int64_t by_best_two, int64_t renormalise, int64_t kind, bool keeps_scores, double scale,
         double eps, int64_t first_image_token, int64_t image_tokens, Out weights, Out experts,
         MaybeOut all_scores) {
  const at::Tensor logits = upcast(x);
  const at::Tensor scores =
      kind == 0 ? logits.softmax(-1) : (kind == 1 ? logits.sigmoid() : at::softplus(logits).sqrt());
  at::Tensor merit = bias ? scores + *bias : scores;
  const at::Tensor token = tokens ? tokens->reshape({-1, 1}).clamp_min(0) : at::Tensor();
  at::Tensor is_image = at::zeros({1, 1}, at::kBool);
  if (tokens && image_bias) {
    is_image = token.ge(first_image_token) & token.lt(first_image_token + image_tokens);
    merit = at::where(is_image, scores + *image_bias, merit);
  }
  at::Tensor chosen = chosen_experts(merit, count, groups, groups_kept, by_best_two != 0);
  if (tokens && experts_of_token) {
    const at::Tensor rows = token.masked_fill(is_image, 0).flatten();
    chosen = at::where(is_image, chosen, experts_of_token->index_select(0, rows));
  }
  const at::Tensor values = scores.gather(-1, chosen);
  weights =
      (kind != 0 || renormalise != 0 ? values / (values.sum(-1, true) + eps) : values) * scale;
  if (replicas)
    chosen = replicas->index({(at::arange(x.size(0)) % replicas->size(0)).unsqueeze(1), chosen});
  experts = chosen;
  if (keeps_scores) all_scores = scores;
}

/// Attention over depth: a token's stream and its first `valid` saved ones are mixed by a softmax.
OPERATOR(aclnnAttnResFwd, In x, Moved saved, In projection, In gamma, In addend, In out_gamma,
         double epsilon, int64_t valid, int64_t saved_stride, int64_t slot_to_write,
         double out_epsilon, bool keeps_mix, bool mixes, bool adds, bool is_prefill, Out out,
         Out sum, Out mix) {
  const at::Tensor stream = adds ? x + addend : x;
  at::Tensor mixed = stream;
  if (mixes) {
    check_written(saved.narrow(1, 0, valid));
    const at::Tensor all = upcast(at::cat({saved.narrow(1, 0, valid), stream.unsqueeze(1)}, 1));
    const at::Tensor scores =
        (std::get<0>(rms_norm(all, gamma, epsilon)) * projection).sum(-1, true);
    mixed = (scores.softmax(1) * all).sum(1).to(x.dtype());
  }
  if (adds) sum = stream;
  if (slot_to_write >= 0) Output{saved.select(1, slot_to_write)}.store(stream);
  if (keeps_mix) mix = mixed;
  out = out_epsilon > 0 ? std::get<0>(rms_norm(mixed, out_gamma, out_epsilon)) : mixed;
}

/// Hyper-connections: one product gives the shares in which a layer reads the residual streams and
/// writes them, and a matrix that mixes them, which Sinkhorn's rounds make doubly stochastic.
OPERATOR(aclnnHcPre, In streams, In weight, In scales, In bias, MaybeIn given_reads, int64_t count,
         int64_t rounds, double eps, double norm_epsilon, Out out, Out writes, Out mix, Out reads) {
  const at::Tensor x = upcast(streams).flatten(-2);
  // The kernel multiplies in HF32, which cuts off the last 13 bits of a factor.
  const at::Tensor cut =
      weight.contiguous().view(at::kInt).bitwise_and(-(1 << 13)).view(at::kFloat);
  const at::Tensor logits = at::linear(x, cut) * (x.square().mean(-1, true) + norm_epsilon).rsqrt();
  const auto part = [&](int64_t which, int64_t size) {
    const int64_t start = which * count;
    return logits.narrow(-1, start, size) * scales[which] + bias.narrow(0, start, size);
  };
  const at::Tensor read = part(0, count).sigmoid() + eps;
  at::Tensor matrix = part(2, count * count).unflatten(-1, {count, count}).softmax(-1) + eps;
  for (int64_t round = 0; round < std::max<int64_t>(rounds, 1); ++round) {
    if (round > 0) matrix /= matrix.sum(-1, true) + eps;
    matrix /= matrix.sum(-2, true) + eps;
  }
  out = (given_reads.value_or(read).unsqueeze(-1) * x.view(streams.sizes())).sum(-2);
  writes = 2 * part(1, count).sigmoid();
  mix = matrix;
  reads = read;
}

/// After the layer, each residual stream gets its share of `x`, and a mix of all the streams.
OPERATOR(aclnnHcPost, In x, In streams, In shares, In mix, Out out) {
  out = upcast(x).unsqueeze(-2) * upcast(shares).unsqueeze(-1) +
        at::matmul(upcast(mix).mT(), upcast(streams));
}

/// Each of `blocks` came in `parts`, one for each sender's heads, and is put in the order of
/// tokens.
OPERATOR(aclnnTransposeKvCacheByBlock, OutList keys, OutList values, In blocks, int64_t block_size,
         int64_t heads, int64_t width, int64_t parts, int64_t layers, int64_t key_stride,
         int64_t value_stride) {
  const at::Tensor index = blocks.to(at::kLong);
  for (const auto layer : each(keys, values)) {
    for (In cache : {In(keys[layer]), In(values[layer])}) {
      const at::Tensor held = cache.index({index});
      const at::Tensor by_part = held.reshape({-1, parts, block_size, heads * width / parts});
      cache.index_put_({index}, by_part.transpose(1, 2).reshape(held.sizes()));
    }
  }
}

// The rest, less those that torch_npu calls too. Were a name absent, the call would make no
// finding. For a new release: grep -aoP 'aclnn\w+(?=GetWorkspaceSize)' vllm_ascend_C.*.so
#define LACKING(name)                                              \
  NPUPORT_CANN_API runtime::Status name() {                        \
    return runtime::guarded([] { runtime::not_emulated(#name); }); \
  }                                                                \
  NPUPORT_CANN_API runtime::Status name##GetWorkspaceSize() { return name(); }

LACKING(aclnnAttnResFwdWithExpertAdd)
LACKING(aclnnCausalConv1dUpdatePackedQkvBeta)
LACKING(aclnnChunkFwdOVllm)
LACKING(aclnnChunkGatedDeltaRuleFwdHVllm)
LACKING(aclnnCompressor)
LACKING(aclnnCompressorMetadata)
LACKING(aclnnDispatchFFNCombine)
LACKING(aclnnDispatchFFNCombineBF16)
LACKING(aclnnDispatchFFNCombineW4A8)
LACKING(aclnnFastConcatQkvBeta)
LACKING(aclnnFusedLightningIndexerManage)
LACKING(aclnnFusedQuantLightningIndexerManage)
LACKING(aclnnFusedScatterCopySparseFlashAttention)
LACKING(aclnnFusedSparseAttentionOverlap)
LACKING(aclnnFusedTransposeGatedRmsnorm)
LACKING(aclnnGenericBlockSparseAttentionMetadata)
LACKING(aclnnGmmSwigluOaiMxQuant)
LACKING(aclnnGroupedMatmulSituQuant)
LACKING(aclnnGroupedMatmulSituQuantMsdV2)
LACKING(aclnnGroupedMatmulSwigluQuantWeightNzTensorList)
LACKING(aclnnHisparseResolveResidency)
LACKING(aclnnHy4KvQuantSparseFlashAttention)
LACKING(aclnnIndexerCompressEpilogV2)
LACKING(aclnnIndexerRegionScore)
LACKING(aclnnKvCompressEpilogV2)
LACKING(aclnnKvQuantSparseAttnSharedkv)
LACKING(aclnnKvQuantSparseAttnSharedkvMetadata)
LACKING(aclnnMegaPostSfaGate)
LACKING(aclnnSparseAttnSharedkv)
LACKING(aclnnSparseAttnSharedkvMetadata)
LACKING(aclnnSparseFlashMlaMetadataVllm)
LACKING(aclnnSparseFlashMlaVllm)
LACKING(aclnnVllmAscendQuantLightningIndexerV2)
LACKING(aclnnVllmAscendQuantLightningIndexerV2Metadata)
LACKING(aclnnVllmAscendQuantSparseLightningIndexerMetadata)

}  // namespace npuport::ops
