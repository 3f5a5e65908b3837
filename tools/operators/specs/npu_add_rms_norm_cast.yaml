format: 1
page: $OPS/ops-nn/norm/add_rms_norm_cast/docs/aclnnAddRmsNormCast.md
name: npu_add_rms_norm_cast
outputs:
  y1: empty_like(x1, float32)
  y2: empty_like(x1)
  rstd: empty(x1.shape[:-gamma.ndim] + [1] * gamma.ndim, float32)
  x: empty_like(x1)
samples:
  - tensor(..., 64), tensor(..., 64), tensor(64)
  - tensor(4, 2, 16), tensor(4, 2, 16), tensor(2, 16), 0.01
