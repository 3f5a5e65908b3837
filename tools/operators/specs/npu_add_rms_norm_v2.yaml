format: 1
page: $OPS/ops-nn/norm/inplace_add_rms_norm/docs/aclnnInplaceAddRmsNorm.md
name: npu_add_rms_norm_v2
outputs:
  rstd: empty(x1.shape[:-gamma.ndim] + [1] * gamma.ndim, float32)
samples:
  - tensor(..., 64), tensor(..., 64), tensor(64)
  - tensor(4, 2, 16), tensor(4, 2, 16), tensor(2, 16), 0.01
