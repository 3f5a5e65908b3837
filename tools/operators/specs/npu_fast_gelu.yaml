format: 1
page: $OPS/ops-nn/activation/fast_gelu/docs/aclnnFastGelu.md
name: npu_fast_gelu
below_950: aclnn
outputs:
  out: empty_like(self)
samples:
  - tensor(..., 16)
