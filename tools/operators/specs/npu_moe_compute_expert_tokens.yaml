format: 1
page: $OPS/ops-transformer/moe/moe_compute_expert_tokens/docs/aclnnMoeComputeExpertTokens.md
name: npu_moe_compute_expert_tokens
outputs:
  out: empty([num_expert], sorted_expert_for_source_row.dtype)
call: {sorted_experts: sorted_expert_for_source_row, num_experts: num_expert}
samples:
  - tensor(5, dtype=int32, values=[0, 0, 1, 3, 3]), 4
