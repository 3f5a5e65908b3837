format: 1
page: $OPS/ops-transformer/attention/ring_attention_update/docs/aclnnRingAttentionUpdateV2.md
name: npu_ring_attention_update
outputs:
  attn_out: empty_like(prev_attn_out)
  softmax_max: empty_like(prev_softmax_max)
  softmax_sum: empty_like(prev_softmax_sum)
samples:
  - tensor(4, 1, 128), tensor(1, 2, 4, 8), tensor(1, 2, 4, 8), tensor(4, 1, 128),
    tensor(1, 2, 4, 8), tensor(1, 2, 4, 8)
  - tensor(4, 2, 64), tensor(4, 2, 8), tensor(4, 2, 8), tensor(4, 2, 64), tensor(4, 2, 8),
    tensor(4, 2, 8), actual_seq_qlen=tensor(2, values=[0, 4]), input_layout='TND'
