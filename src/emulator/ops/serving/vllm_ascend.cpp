// The aclnn operators that vllm-ascend's wheel brings. Its own library of them cannot load without
// CANN, and vllm_ascend_C then looks here.
#include "emulator/ops/fused/cache.h"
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

/// Hyper-connections: each residual stream gets its share of `x`, and a mix of all the streams.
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

LACKING(aclnnAttnResFwd)
LACKING(aclnnAttnResFwdWithExpertAdd)
LACKING(aclnnCausalConv1dUpdatePackedQkvBeta)
LACKING(aclnnChunkFwdOVllm)
LACKING(aclnnChunkGatedDeltaRuleFwdHVllm)
LACKING(aclnnCompressor)
LACKING(aclnnCompressorMetadata)
LACKING(aclnnDequantSituQuant)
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
LACKING(aclnnHcPre)
LACKING(aclnnHisparseResolveResidency)
LACKING(aclnnHy4KvQuantSparseFlashAttention)
LACKING(aclnnIndexerCompressEpilogV2)
LACKING(aclnnIndexerRegionScore)
LACKING(aclnnKvCompressEpilogV2)
LACKING(aclnnKvQuantSparseAttnSharedkv)
LACKING(aclnnKvQuantSparseAttnSharedkvMetadata)
LACKING(aclnnKvQuantSparseFlashAttentionVllm)
LACKING(aclnnMegaPostSfaGate)
LACKING(aclnnMoeGatingTopKHash)
LACKING(aclnnSparseAttnSharedkv)
LACKING(aclnnSparseAttnSharedkvMetadata)
LACKING(aclnnSparseFlashAttentionVllm)
LACKING(aclnnSparseFlashMlaMetadataVllm)
LACKING(aclnnSparseFlashMlaVllm)
LACKING(aclnnVllmAscendQuantLightningIndexerV2)
LACKING(aclnnVllmAscendQuantLightningIndexerV2Metadata)
LACKING(aclnnVllmAscendQuantSparseLightningIndexerMetadata)

}  // namespace npuport::ops
