format: 1
page: $OPS/ops-transformer/gmm/quant_grouped_matmul_inplace_add/docs/aclnnQuantGroupedMatmulInplaceAdd.md
name: npu_add_quant_gmm_
call:
  x1: typed(x1, x1_dtype)
  x2: typed(x2, x2_dtype)
  scale1: typed(x1_scale, x1_scale_dtype)
  scale2: typed(x2_scale, x2_scale_dtype)
  y: self
  group_size: 0
samples:
  - tensor(2, 16, 32, dtype=float32), tensor(16, 64, dtype=uint8), tensor(64, 32, dtype=uint8),
    tensor(2, 32, dtype=float32), tensor(2, dtype=int64, values=[32, 64]),
    x1_scale=tensor(2, dtype=float32), x1_dtype=hifloat8, x2_dtype=hifloat8
  - tensor(2, 16, 32, dtype=float32), tensor(16, 64, dtype=float8_e5m2),
    tensor(64, 32, dtype=float8_e5m2), tensor(3, 32, 2, dtype=uint8),
    tensor(2, dtype=int64, values=[32, 32]), x1_scale=tensor(16, 3, 2, dtype=uint8),
    group_list_type=1, x1_scale_dtype=float8_e8m0fnu, x2_scale_dtype=float8_e8m0fnu
