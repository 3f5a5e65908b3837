format: 1
page: $OPS/ops-nn/matmul/quant_matmul_reduce_sum/docs/aclnnQuantMatmulReduceSumWeightNz.md
name: npu_quant_matmul_reduce_sum
internal_format: true
outputs:
  out: empty([x1.shape[1], x2.shape[2]], bfloat16)
call:
  y_scale: None
  x1_offset: None
  x2_offset: None
  y_offset: None
  bias: None
  transpose_x1: False
  transpose_x2: False
  group_size: -1
  dims: "[0]"
  keep_dims: False
# In the format NZ: x2
samples:
  - tensor(2, 16, 32, dtype=int8), tensor(2, 32, 64, dtype=int8), x1_scale=tensor(2, 16),
    x2_scale=tensor(64)
