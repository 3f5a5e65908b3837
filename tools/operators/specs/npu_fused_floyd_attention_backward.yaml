format: 1
page: $OPS/ops-transformer/attention/fused_floyd_attention_grad/docs/aclnnFusedFloydAttentionGrad.md
name: npu_fused_floyd_attention_backward
outputs:
  dq: empty_like(query_ik)
  dk1: empty_like(key_ij)
  dv1: empty_like(value_ij)
  dk2: empty_like(key_jk)
  dv2: empty_like(value_jk)
call:
  query: query_ik
  key1: key_ij
  value1: value_ij
  key2: key_jk
  value2: value_jk
  dy: grad_output
  attention_in: attention_out
samples:
  - tensor(1, 1, 16, 128, 32), tensor(1, 1, 16, 128, 32), tensor(1, 1, 16, 256, 32),
    tensor(1, 1, 16, 256, 32), tensor(1, 1, 256, 128, 32), tensor(1, 1, 256, 128, 32),
    tensor(1, 1, 16, 128, 32), tensor(1, 1, 16, 128, 8), tensor(1, 1, 16, 128, 8), scale_value=0.2
