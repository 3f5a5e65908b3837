// The C interfaces of npu_fusion_attention's forward pass. torch_npu picks one by the arguments
// that it was given. The starts of a split sequence matter only to cases that are not emulated.
#include "emulator/ops/fused/training_attention.h"

namespace npuport::ops {

OPERATOR(aclnnFlashAttentionScore, In query, In key, In value, MaybeIn bias, MaybeIn drop_mask,
         Raw padding_mask, Raw mask, Ints prefixes, double scale, double keep, int64_t before,
         int64_t after, int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode,
         Out row_max, Out row_sum, Raw softmax, Out out) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias},
                                    {drop_mask, keep}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionScoreV2, In query, In key, In value, MaybeIn bias, MaybeIn drop_mask,
         Raw padding_mask, Raw mask, Ints prefixes, Ints query_start, Ints key_start, double scale,
         double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Out row_max, Out row_sum,
         Raw softmax, Out out) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias, bias_kind},
                                    {drop_mask, keep}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionScoreV3, In query, In key, In value, MaybeIn bias, MaybeIn drop_mask,
         Raw padding_mask, Raw mask, MaybeIn sink, Ints prefixes, Ints query_start, Ints key_start,
         double scale, double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Out row_max, Out row_sum,
         Raw softmax, Out out) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale, sink},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias, bias_kind},
                                    {drop_mask, keep}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionVarLenScore, In query, In key, In value, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, Ints prefixes, Ints query_ends,
         Ints key_ends, double scale, double keep, int64_t before, int64_t after, int64_t heads,
         Text layout, int64_t inner_precise, int64_t sparse_mode, Out row_max, Out row_sum,
         Raw softmax, Out out) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias},
                                    {drop_mask, keep},
                                    {query_ends, key_ends}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionVarLenScoreV2, In query, In key, In value, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, Ints prefixes, Ints query_ends,
         Ints key_ends, Ints query_start, Ints key_start, double scale, double keep, int64_t before,
         int64_t after, int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode,
         int64_t bias_kind, Out row_max, Out row_sum, Raw softmax, Out out) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias, bias_kind},
                                    {drop_mask, keep},
                                    {query_ends, key_ends}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionVarLenScoreV3, In query, MaybeIn query_rope, In key, MaybeIn key_rope,
         In value, MaybeIn bias, MaybeIn drop_mask, Raw padding_mask, Raw mask, Ints prefixes,
         Ints query_ends, Ints key_ends, Ints query_start, Ints key_start, double scale,
         double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Out row_max, Out row_sum,
         Raw softmax, Out out) {
  const TrainingAttention attention{
      {query, key, value, layout, heads, scale, {}, query_rope, key_rope},
      {unchecked(mask), sparse_mode, before, after, prefixes},
      {bias, bias_kind},
      {drop_mask, keep},
      {query_ends, key_ends}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionVarLenScoreV4, In query, In key, In value, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, Ints prefixes, Ints query_ends,
         Ints key_ends, double scale, double keep, int64_t before, int64_t after, int64_t heads,
         Text layout, int64_t inner_precise, int64_t sparse_mode, Text statistics_layout,
         Out row_max, Out row_sum, Raw softmax, Out out) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias},
                                    {drop_mask, keep},
                                    {query_ends, key_ends, statistics_layout}};
  attention.forward(row_max, row_sum, out);
}

OPERATOR(aclnnFlashAttentionVarLenScoreV5, In query, MaybeIn query_rope, In key, MaybeIn key_rope,
         In value, MaybeIn bias, MaybeIn drop_mask, Raw padding_mask, Raw mask, MaybeIn sink,
         Ints prefixes, Ints query_ends, Ints key_ends, Ints query_start, Ints key_start,
         double scale, double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Text statistics_layout,
         Out row_max, Out row_sum, Raw softmax, Out out) {
  const TrainingAttention attention{
      {query, key, value, layout, heads, scale, sink, query_rope, key_rope},
      {unchecked(mask), sparse_mode, before, after, prefixes},
      {bias, bias_kind},
      {drop_mask, keep},
      {query_ends, key_ends, statistics_layout}};
  attention.forward(row_max, row_sum, out);
}
HAS_MAX_WORKSPACE(aclnnFlashAttentionVarLenScoreV5);

/// The 950's.
OPERATOR(aclnnFlashAttentionScoreV4, In query, In key, In value, MaybeIn bias, MaybeIn drop_mask,
         Raw padding_mask, Raw mask, MaybeIn query_rope, MaybeIn key_rope, Raw query_scale,
         Raw key_scale, Raw value_scale, MaybeIn sink, Ints prefixes, Ints query_ends,
         Ints key_ends, Ints query_start, Ints key_start, double scale, double keep, int64_t before,
         int64_t after, int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode,
         int64_t out_dtype, int64_t bias_kind, Text statistics_layout, int64_t seed, int64_t offset,
         Out row_max, Out row_sum, Raw softmax, Out out) {
  if (query_scale || key_scale || value_scale) not_emulated("with quantised inputs");
  const TrainingAttention attention{
      {query, key, value, layout, heads, scale, sink, query_rope, key_rope},
      {unchecked(mask), sparse_mode, before, after, prefixes},
      {bias, bias_kind},
      {drop_mask, keep, seed, offset},
      {query_ends, key_ends, statistics_layout}};
  attention.forward(row_max, row_sum, out);
}

}  // namespace npuport::ops
