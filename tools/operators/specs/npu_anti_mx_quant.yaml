format: 1
page: $OPS/ops-nn/quant/anti_mx_quant/docs/aclnnAntiMxQuant.md
name: npu_anti_mx_quant
let:
  nibbles: src_type in [torch_npu.float4_e2m1fn_x2, torch_npu.float4_e1m2fn_x2]
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] * (2 if nibbles else 1)), dtype(dst_type))
call:
  x: typed(x, src_type)
  mxscale: typed(mxscale, torch_npu.float8_e8m0fnu)
  dst_type: acl_code(dst_type)
samples:
  - tensor(4, 64, dtype=float8_e4m3fn), tensor(4, 1, 2, dtype=uint8)
  - tensor(4, 64, dtype=uint8), tensor(4, 2, 2, dtype=uint8), dst_type=float16,
    src_type=float4_e2m1fn_x2
