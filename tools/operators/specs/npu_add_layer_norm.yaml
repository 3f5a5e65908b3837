format: 1
page: $OPS/ops-nn/norm/add_layer_norm/docs/aclnnAddLayerNorm.md
name: npu_add_layer_norm
below_950: aclnn
outputs:
  y: empty_like(x1, x1.dtype if x1.dtype == x2.dtype else float32)
  mean: empty(x1.shape[:-gamma.ndim] + [1], float32)
  rstd: empty_like(mean)
  x: empty_like(y)
call:
  bias: None
samples:
  - tensor(..., 64), tensor(..., 64), tensor(64), tensor(64)
  - tensor(4, 64, dtype=float32), tensor(4, 64, dtype=float16), tensor(64, dtype=float32),
    tensor(64, dtype=float32), 0.01, True
