format: 1
page: $OPS/ops-nn/activation/swiglu_group_quant/docs/aclnnSwigluGroupQuant.md
name: npu_swiglu_group_quant
checks:
  - quant_mode in [2, 3]
let:
  shape: replace(x.shape, -1, x.shape[-1] // 2)
outputs:
  y: empty(shape, uint8)
  y_scale: empty([0] if quant_mode == 2 else [1] if group_index is None else group_index.shape,
    float32)
  y_origin: empty(shape if output_origin else [0], x.dtype)
call:
  dst_type: acl_code(torch_npu.hifloat8)
  y: typed(y, torch_npu.hifloat8)
samples:
  - tensor(4, 256), scale=tensor(1), dst_type=hifloat8, quant_mode=2
  - tensor(4, 256), weight=tensor(4, 1), group_index=tensor(2, values=[1, 3]), dst_type=hifloat8,
    quant_mode=3, output_origin=True
