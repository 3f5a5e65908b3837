format: 1
page: $OPS/ops-nn/index/apply_top_k_top_p_with_sorted/docs/aclnnApplyTopKTopP.md
name: npu_top_k_top_p
outputs:
  out: empty_like(logits)
samples:
  - tensor(4, 32), tensor(4, low=0, high=1), tensor(4, low=1, high=32)
  - tensor(4, 32), k=tensor(4, low=1, high=32)
