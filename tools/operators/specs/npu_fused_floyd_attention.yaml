format: 1
page: $OPS/ops-transformer/attention/fused_floyd_attention/docs/aclnnFusedFloydAttention.md
name: npu_fused_floyd_attention
outputs:
  softmax_max: empty(replace(query_ik.shape, -1, 8), float32)
  softmax_sum: empty_like(softmax_max)
  attention_out: empty_like(query_ik)
call: {query: query_ik, key1: key_ij, value1: value_ij, key2: key_jk, value2: value_jk}
samples:
  - tensor(1, 2, 16, 128, 32), tensor(1, 2, 16, 256, 32), tensor(1, 2, 16, 256, 32),
    tensor(1, 2, 256, 128, 32), tensor(1, 2, 256, 128, 32), atten_mask=tensor(1, 1, 16, 1, 256),
    scale_value=0.2
