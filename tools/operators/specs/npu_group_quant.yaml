format: 1
page: $OPS/ops-nn/quant/group_quant/docs/aclnnGroupQuant.md
name: npu_group_quant
let:
  wanted: value_or(dst_dtype, int8)
  packed: wanted == quint4x2
outputs:
  y: empty(replace(x.shape, -1, x.shape[-1] // (8 if packed else 1)), int32 if packed else int8)
call:
  dst_type: acl_code(y.dtype)
samples:
  - tensor(6, 16), tensor(2, 16), tensor(2, values=[2, 6])
  - tensor(6, 16), tensor(2, 16), tensor(2, values=[2, 6]), offset=tensor(1), dst_dtype=quint4x2
