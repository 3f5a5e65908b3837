format: 1
page: $OPS/ops-nn/quant/ascend_anti_quant_v2/docs/aclnnAscendAntiQuant.md
name: npu_anti_quant
let:
  wanted: value_or(dst_dtype, code(float16))
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] * (8 if x.dtype == int32 else 1)), dtype(wanted))
call:
  x: typed(x, torch_npu.hifloat8 if x.dtype == uint8 else code(x.dtype))
  dst_type: acl_code(wanted)
  sqrt_mode: False
samples:
  - tensor(4, 16, dtype=int8), tensor(16, dtype=float32)
  - tensor(4, 2, dtype=int32), tensor(16, dtype=float32), offset=tensor(16, dtype=float32),
    dst_dtype=bfloat16, src_dtype=quint4x2
