format: 1
page: $OPS/ops-transformer/moe/moe_gating_top_k_softmax/docs/aclnnMoeGatingTopKSoftmax.md
name: npu_moe_gating_top_k_softmax
outputs:
  y: empty(replace(x.shape, -1, k), x.dtype)
  expert_idx: empty_like(y, int32)
  row_idx: empty_like(y, int32)
samples:
  - tensor(6, 16), k=2
  - tensor(2, 3, 16), tensor(2, 3), 4
