format: 1
page: $OPS/ops-nn/matmul/rotate_quant/docs/aclnnRotateQuant.md
name: npu_rotate_quant
internal_format: true
let:
  wanted: value_or(dst_dtype, code(int8))
  nibbles: wanted == code(quint4x2)
  stored: code(int32) if nibbles else wanted
  mx: dtype(stored) in [uint8, float8_e5m2, float8_e4m3fn]
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] // 8) if nibbles else packed(x.shape, stored),
    dtype(stored))
  scale: empty(replace(x.shape, axis, ceil_div(x.shape[axis], 64)) + [2], float8_e8m0fnu) if mx
    else empty(x.shape[:1], float32)
call:
  trans: transpose_y
  y: typed(y, stored)
samples:
  - tensor(4, 128), tensor(32, 32)
  - tensor(4, 128), tensor(32, 32), dst_dtype=quint4x2
  - tensor(4, 128), tensor(32, 32), dst_dtype=float4_e2m1fn_x2
