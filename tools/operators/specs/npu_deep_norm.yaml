format: 1
page: $OPS/ops-nn/norm/deep_norm/docs/aclnnDeepNorm.md
name: npu_deep_norm
below_950: aclnn
outputs:
  mean: empty(x.shape[:-gamma.ndim] + [1] * gamma.ndim, float32)
  rstd: empty_like(mean)
  y: empty_like(x)
samples:
  - tensor(..., 64), tensor(..., 64), tensor(64), tensor(64)
  - tensor(4, 2, 16), tensor(4, 2, 16), tensor(2, 16), tensor(2, 16), 0.5, 0.01
