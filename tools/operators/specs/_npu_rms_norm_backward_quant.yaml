format: 1
page: $OPS/ops-nn/norm/rms_norm_grad_quant/docs/aclnnRmsNormGradQuant.md
name: _npu_rms_norm_backward_quant
outputs:
  dx: empty_like(dy, dtype(dst_type))
  dgamma: empty_like(gamma, float32)
call:
  scales_x: scale_x
  dx: typed(dx, dst_type)
samples:
  - tensor(4, 64), tensor(4, 64), tensor(4, 1), tensor(64), tensor(1)
  - tensor(4, 64), tensor(4, 64), tensor(4, 1), tensor(64), tensor(1), offset_x=tensor(1),
    div_mode=False, dst_type=hifloat8
