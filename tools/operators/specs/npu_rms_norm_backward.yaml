format: 1
page: $OPS/ops-nn/norm/rms_norm_grad/docs/aclnnRmsNormGrad.md
name: npu_rms_norm_backward
below_950: aclnn
outputs:
  dx: empty_like(self)
  dgamma: empty_like(gamma, float32)
call:
  x: self
samples:
  - tensor(..., 64), tensor(..., 64), tensor(64), tensor(..., 1)
