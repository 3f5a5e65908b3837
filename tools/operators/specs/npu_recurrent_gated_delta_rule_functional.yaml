format: 1
page: $OPS/ops-transformer/attention/recurrent_gated_delta_rule/docs/aclnnRecurrentGatedDeltaRule.md
name: npu_recurrent_gated_delta_rule_functional
internal_format: true
outputs:
  out: empty_like(value, bfloat16)
checks:
  - scale is not None
call:
  scale_value: scale
samples:
  - tensor(4, 2, 32), tensor(4, 2, 32), tensor(4, 4, 16), tensor(4, 4, 16, 32), beta=tensor(4, 4),
    scale=0.25, actual_seq_lengths=tensor(2, values=[2, 2]), ssm_state_indices=tensor(4),
    num_accepted_tokens=tensor(2, low=1, high=3), g=tensor(4, 4)
