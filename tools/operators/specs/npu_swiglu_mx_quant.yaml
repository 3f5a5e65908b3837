format: 1
page: $OPS/ops-nn/quant/swiglu_mx_quant/docs/aclnnSwigluMxQuant.md
name: npu_swiglu_mx_quant
let:
  shape: replace(x.shape, activate_dim, x.shape[activate_dim] // 2)
  blocks: ceil_div(shape[axis], 64) if group_index is None or axis % x.ndim == x.ndim - 1
    else shape[axis] // 64 + group_index.shape[0]
outputs:
  y: empty(packed(shape, dst_type), dtype(dst_type))
  mxscale: empty(replace(shape, axis, blocks) + [2], uint8)
call:
  activate_dim: activate_dim % x.ndim
  dst_type: acl_code(dst_type)
  y: typed(y, dst_type)
  mxscale: typed(mxscale, torch_npu.float8_e8m0fnu)
samples:
  - tensor(..., 192)
  - tensor(130, 64), group_index=tensor(2, values=[60, 70]), axis=-2, dst_type=float8_e4m3fn
