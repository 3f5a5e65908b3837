format: 1
page: $OPS/ops-transformer/attention/chunk_gated_delta_rule/docs/aclnnChunkGatedDeltaRule.md
name: npu_chunk_gated_delta_rule
outputs:
  out: empty_like(value, bfloat16)
  final_state: initial_state.clone()
checks:
  - scale is not None
call:
  scale_value: scale
samples:
  - tensor(8, 2, 32), tensor(8, 2, 32), tensor(8, 4, 16), beta=tensor(8, 4),
    initial_state=tensor(2, 4, 16, 32), actual_seq_lengths=tensor(2, values=[3, 5]), scale=0.25,
    g=tensor(8, 4)
