// The C interfaces of npu_fusion_attention's backward pass. torch_npu picks one by the arguments
// that it was given. The starts of a split sequence matter only to cases that are not emulated.
#include "emulator/ops/fused/training_attention.h"

namespace npuport::ops {

OPERATOR(aclnnFlashAttentionScoreGrad, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, Ints prefixes, double scale, double keep, int64_t before, int64_t after,
         int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode, Out grad_query,
         Out grad_key, Out grad_value, MaybeOut grad_bias) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias},
                                    {drop_mask, keep}};
  attention.backward(grad, row_max, row_sum, result, {grad_query, grad_key, grad_value, grad_bias});
}

OPERATOR(aclnnFlashAttentionScoreGradV2, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, Ints prefixes, Ints query_start, Ints key_start, double scale, double keep,
         int64_t before, int64_t after, int64_t heads, Text layout, int64_t inner_precise,
         int64_t sparse_mode, int64_t bias_kind, Out grad_query, Out grad_key, Out grad_value,
         MaybeOut grad_bias) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias, bias_kind},
                                    {drop_mask, keep}};
  attention.backward(grad, row_max, row_sum, result, {grad_query, grad_key, grad_value, grad_bias});
}

OPERATOR(aclnnFlashAttentionScoreGradV3, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, MaybeIn sink, Ints prefixes, Ints query_start, Ints key_start, double scale,
         double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Out grad_query,
         Out grad_key, Out grad_value, MaybeOut grad_bias, MaybeOut grad_sink) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale, sink},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias, bias_kind},
                                    {drop_mask, keep}};
  attention.backward(grad, row_max, row_sum, result,
                     {grad_query, grad_key, grad_value, grad_bias, grad_sink});
}

OPERATOR(aclnnFlashAttentionUnpaddingScoreGrad, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, Ints prefixes, Ints query_ends, Ints key_ends, double scale, double keep,
         int64_t before, int64_t after, int64_t heads, Text layout, int64_t inner_precise,
         int64_t sparse_mode, Out grad_query, Out grad_key, Out grad_value, MaybeOut grad_bias) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias},
                                    {drop_mask, keep},
                                    {query_ends, key_ends}};
  attention.backward(grad, row_max, row_sum, result, {grad_query, grad_key, grad_value, grad_bias});
}

OPERATOR(aclnnFlashAttentionUnpaddingScoreGradV2, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, Ints prefixes, Ints query_ends, Ints key_ends, Ints query_start, Ints key_start,
         double scale, double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Out grad_query,
         Out grad_key, Out grad_value, MaybeOut grad_bias) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias, bias_kind},
                                    {drop_mask, keep},
                                    {query_ends, key_ends}};
  attention.backward(grad, row_max, row_sum, result, {grad_query, grad_key, grad_value, grad_bias});
}

OPERATOR(aclnnFlashAttentionUnpaddingScoreGradV3, In query, MaybeIn query_rope, In key,
         MaybeIn key_rope, In value, In grad, MaybeIn bias, MaybeIn drop_mask, Raw padding_mask,
         Raw mask, In row_max, In row_sum, Raw softmax, In result, Ints prefixes, Ints query_ends,
         Ints key_ends, Ints query_start, Ints key_start, double scale, double keep, int64_t before,
         int64_t after, int64_t heads, Text layout, int64_t inner_precise, int64_t sparse_mode,
         int64_t bias_kind, Out grad_query, MaybeOut grad_query_rope, Out grad_key,
         MaybeOut grad_key_rope, Out grad_value, MaybeOut grad_bias) {
  const TrainingAttention attention{
      {query, key, value, layout, heads, scale, {}, query_rope, key_rope},
      {unchecked(mask), sparse_mode, before, after, prefixes},
      {bias, bias_kind},
      {drop_mask, keep},
      {query_ends, key_ends}};
  attention.backward(
      grad, row_max, row_sum, result,
      {grad_query, grad_key, grad_value, grad_bias, {}, grad_query_rope, grad_key_rope});
}

OPERATOR(aclnnFlashAttentionUnpaddingScoreGradV4, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, Ints prefixes, Ints query_ends, Ints key_ends, double scale, double keep,
         int64_t before, int64_t after, int64_t heads, Text layout, int64_t inner_precise,
         int64_t sparse_mode, Out grad_query, Out grad_key, Out grad_value, MaybeOut grad_bias,
         Text statistics_layout) {
  const TrainingAttention attention{{query, key, value, layout, heads, scale},
                                    {unchecked(mask), sparse_mode, before, after, prefixes},
                                    {bias},
                                    {drop_mask, keep},
                                    {query_ends, key_ends, statistics_layout}};
  attention.backward(grad, row_max, row_sum, result, {grad_query, grad_key, grad_value, grad_bias});
}

OPERATOR(aclnnFlashAttentionUnpaddingScoreGradV5, In query, MaybeIn query_rope, In key,
         MaybeIn key_rope, In value, In grad, MaybeIn bias, MaybeIn drop_mask, Raw padding_mask,
         Raw mask, In row_max, In row_sum, Raw softmax, In result, MaybeIn sink, Ints prefixes,
         Ints query_ends, Ints key_ends, Ints query_start, Ints key_start, double scale,
         double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind, Text statistics_layout,
         Out grad_query, MaybeOut grad_query_rope, Out grad_key, MaybeOut grad_key_rope,
         Out grad_value, MaybeOut grad_bias, MaybeOut grad_sink) {
  const TrainingAttention attention{
      {query, key, value, layout, heads, scale, sink, query_rope, key_rope},
      {unchecked(mask), sparse_mode, before, after, prefixes},
      {bias, bias_kind},
      {drop_mask, keep},
      {query_ends, key_ends, statistics_layout}};
  attention.backward(
      grad, row_max, row_sum, result,
      {grad_query, grad_key, grad_value, grad_bias, grad_sink, grad_query_rope, grad_key_rope});
}
HAS_MAX_WORKSPACE(aclnnFlashAttentionUnpaddingScoreGradV5);

/// The 950's.
OPERATOR(aclnnFlashAttentionScoreGradV4, In query, In key, In value, In grad, MaybeIn bias,
         MaybeIn drop_mask, Raw padding_mask, Raw mask, In row_max, In row_sum, Raw softmax,
         In result, MaybeIn sink, MaybeIn query_rope, MaybeIn key_rope, Raw query_scale,
         Raw key_scale, Raw value_scale, Raw grad_scale, Raw result_scale, Ints prefixes,
         Ints query_ends, Ints key_ends, Ints query_start, Ints key_start, double scale,
         double keep, int64_t before, int64_t after, int64_t heads, Text layout,
         Text statistics_layout, int64_t inner_precise, int64_t sparse_mode, int64_t bias_kind,
         int64_t seed, int64_t offset, int64_t out_dtype, Out grad_query, Out grad_key,
         Out grad_value, MaybeOut grad_query_rope, MaybeOut grad_key_rope, MaybeOut grad_bias,
         MaybeOut grad_sink) {
  if (query_scale || key_scale || value_scale) not_emulated("with quantised inputs");
  const TrainingAttention attention{
      {query, key, value, layout, heads, scale, sink, query_rope, key_rope},
      {unchecked(mask), sparse_mode, before, after, prefixes},
      {bias, bias_kind},
      {drop_mask, keep, seed, offset},
      {query_ends, key_ends, statistics_layout}};
  attention.backward(
      grad, row_max, row_sum, result,
      {grad_query, grad_key, grad_value, grad_bias, grad_sink, grad_query_rope, grad_key_rope});
}

}  // namespace npuport::ops
