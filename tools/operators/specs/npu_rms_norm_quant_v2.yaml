format: 1
page: $OPS/ops-nn/norm/rms_norm_quant_v3/docs/aclnnRmsNormQuantV3.md
name: npu_rms_norm_quant_v2
internal_format: true
let:
  wanted: value_or(dst_dtype, code(int8))
  nibbles: wanted == code(quint4x2)
  stored: code(int32) if nibbles else wanted
  output_rstd: x.requires_grad
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] // (8 if nibbles else 1)), dtype(stored))
  rstd: empty(x.shape[:-1] + [1] if output_rstd else [0], float32)
call:
  y: typed(y, stored)
samples:
  - tensor(..., 64), tensor(64), tensor(1)
  - tensor(4, 64), tensor(64), tensor(1), offset=tensor(1), beta=tensor(64), div_mode=False,
    dst_dtype=quint4x2
  - tensor(4, 64), tensor(64), tensor(1), dst_dtype=hifloat8
