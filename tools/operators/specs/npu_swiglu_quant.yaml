format: 1
page: $OPS/ops-nn/quant/swi_glu_quant/docs/aclnnSwiGluQuantV2.md
name: npu_swiglu_quant
let:
  nibbles: value_or(dst_type, int8) != int8
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] // (4 if nibbles else 2)), int8)
  scale: empty(x.shape[:-1], float32)
call:
  quant_mode: "'static' if quant_mode == 0 else 'dynamic'"
  dst_type: acl_code(torch_npu.int4 if nibbles else code(int8))
samples:
  - tensor(..., 64), smooth_scales=tensor(1, 32), quant_mode=1
  - tensor(4, 64), smooth_scales=tensor(2, 32), offsets=tensor(2, 32),
    group_index=tensor(2, values=[1, 4]), dst_type=quint4x2
