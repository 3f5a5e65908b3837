format: 1
page: $OPS/ops-nn/quant/dynamic_dual_level_mx_quant/docs/aclnnDynamicDualLevelMxQuant.md
name: npu_dynamic_dual_level_mx_quant
outputs:
  y: empty(packed(input.shape, torch_npu.float4_e2m1fn_x2), uint8)
  level0_scale: empty(input.shape[:-1] + [ceil_div(input.shape[-1], 512)], float32)
  level1_scale: empty(input.shape[:-1] + [ceil_div(input.shape[-1], 64), 2], uint8)
call:
  level0_block_size: 512
  level1_block_size: 32
  y: typed(y, torch_npu.float4_e2m1fn_x2)
  level1_scale: typed(level1_scale, torch_npu.float8_e8m0fnu)
samples:
  - tensor(..., 544)
  - tensor(4, 512), smooth_scale=tensor(512), round_mode='floor'
