format: 1
page: $OPS/ops-nn/norm/rms_norm/docs/aclnnRmsNorm.md
name: npu_rms_norm
below_950: aclnn
outputs:
  y: empty_like(self)
  rstd: empty(self.shape[:-gamma.ndim] + [1] * gamma.ndim, float32)
samples:
  - tensor(..., 64), tensor(64)
  - tensor(4, 2, 16), tensor(2, 16), 0.01
