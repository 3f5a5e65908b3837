format: 1
page: $OPS/ops-nn/matmul/quant_batch_matmul_inplace_add/docs/aclnnQuantBatchMatmulInplaceAdd.md
name: npu_add_quant_matmul
let:
  groups: value_or(group_sizes, [0, 0, 0])
call:
  x1: typed(x1, x1_dtype)
  x2: typed(x2, x2_dtype)
  x1_scale: typed(x1_scale, x1_scale_dtype)
  x2_scale: typed(x2_scale, x2_scale_dtype)
  y: self
  transpose_x1: False
  transpose_x2: False
  group_size: groups[0] << 32 | groups[1] << 16 | groups[2]
samples:
  - tensor(16, 32, dtype=float32), tensor(16, 64, dtype=float8_e5m2),
    tensor(64, 32, dtype=float8_e5m2), tensor(1, 32, 2, dtype=uint8),
    x1_scale=tensor(16, 1, 2, dtype=uint8), group_sizes=[1, 1, 32], x1_scale_dtype=float8_e8m0fnu,
    x2_scale_dtype=float8_e8m0fnu
  - tensor(16, 32, dtype=float32), tensor(16, 64, dtype=uint8), tensor(64, 32, dtype=uint8),
    tensor(1, dtype=float32), x1_scale=tensor(1, dtype=float32), x1_dtype=hifloat8,
    x2_dtype=hifloat8
