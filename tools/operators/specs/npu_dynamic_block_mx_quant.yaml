format: 1
page: $OPS/ops-nn/quant/dynamic_block_mx_quant/docs/aclnnDynamicBlockMxQuant.md
name: npu_dynamic_block_mx_quant
outputs:
  y: empty(packed(input.shape, dst_type), dtype(dst_type))
  scale1: empty(replace(input.shape, -1, ceil_div(input.shape[-1], 64)) + [2], uint8)
  scale2: empty(replace(input.shape, -2, ceil_div(input.shape[-2], 64)) + [2], uint8)
call:
  dst_type: acl_code(dst_type)
  y: typed(y, dst_type)
  scale1: typed(scale1, torch_npu.float8_e8m0fnu)
  scale2: typed(scale2, torch_npu.float8_e8m0fnu)
samples:
  - tensor(40, 96)
  - tensor(2, 130, 64), dst_type=float8_e4m3fn
