format: 1
page: $OPS/ops-nn/norm/add_rms_norm_dynamic_quant/docs/aclnnAddRmsNormDynamicQuantV2.md
name: npu_add_rms_norm_dynamic_quant
let:
  first: output_mask is None or output_mask[0]
  second: output_mask[1] if output_mask is not None else smooth_scale1 is not None and
    smooth_scale2 is not None
  wanted: value_or(y_dtype, code(int8))
  nibbles: wanted in [code(quint4x2), torch_npu.int4]
  stored: code(int32) if nibbles else wanted
  shape: replace(x1.shape, -1, x1.shape[-1] // (8 if nibbles else 1))
outputs:
  y1: empty(shape if first else [], dtype(stored))
  y2: empty(shape if second else [], dtype(stored))
  x: empty_like(x1)
  scale1: empty(shape[:-1] if first else [], float32)
  scale2: empty(shape[:-1] if second else [], float32)
call:
  y1: typed(y1, stored)
  y2: typed(y2, stored)
samples:
  - tensor(..., 64), tensor(..., 64), tensor(64), smooth_scale1=tensor(64), smooth_scale2=tensor(64)
  - tensor(4, 64), tensor(4, 64), tensor(64), beta=tensor(64), output_mask=[True, False]
  - tensor(4, 64), tensor(4, 64), tensor(64), output_mask=[True, True], y_dtype=quint4x2
