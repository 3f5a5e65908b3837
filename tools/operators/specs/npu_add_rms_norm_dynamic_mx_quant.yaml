format: 1
page: $OPS/ops-nn/norm/add_rms_norm_dynamic_mx_quant/docs/aclnnAddRmsNormDynamicMxQuant.md
name: npu_add_rms_norm_dynamic_mx_quant
let:
  output_rstd: x1.requires_grad and x2.requires_grad
outputs:
  y: empty(packed(x1.shape, dst_type), dtype(dst_type))
  x: empty_like(x1)
  mxscale: empty(x1.shape[:-1] + [ceil_div(x1.shape[-1], 64), 2], uint8)
  rstd: empty(x1.shape[:-1] + [1] if output_rstd else [0], float32)
call:
  dst_type: acl_code(dst_type)
  y: typed(y, dst_type)
  mxscale: typed(mxscale, torch_npu.float8_e8m0fnu)
samples:
  - tensor(..., 96), tensor(..., 96), tensor(96)
  - tensor(4, 64), tensor(4, 64), tensor(64), beta=tensor(64), scale_alg=1, dst_type=float8_e5m2
