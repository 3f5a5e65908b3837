format: 1
page: $OPS/ops-nn/activation/clipped_swiglu/docs/aclnnClippedSwiglu.md
name: npu_clipped_swiglu
outputs:
  out: empty(replace(x.shape, dim, x.shape[dim] // 2), x.dtype)
samples:
  - tensor(..., 64)
  - tensor(8, 6), group_index=tensor(2), dim=0, interleaved=False
