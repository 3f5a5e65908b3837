format: 1
page: $OPS/ops-nn/norm/rms_norm_quant/docs/aclnnRmsNormQuant.md
name: npu_rms_norm_quant
let:
  wanted: value_or(dst_dtype, code(int8))
  nibbles: wanted == code(quint4x2)
  stored: code(int32) if nibbles else wanted
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] // (8 if nibbles else 1)), dtype(stored))
call:
  y: typed(y, stored)
samples:
  - tensor(..., 64), tensor(64), tensor(64), tensor(1), tensor(1, dtype=int8)
  - tensor(4, 64), tensor(64), tensor(64), tensor(1), tensor(1, dtype=int8), 0.01,
    dst_dtype=quint4x2
