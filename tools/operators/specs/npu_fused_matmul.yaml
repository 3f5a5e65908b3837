format: 1
page: $OPS/ops-nn/matmul/fused_mat_mul/docs/aclnnFusedMatmul.md
name: npu_fused_matmul
let:
  cube_math_type:
    type: int
    cpp: op_plugin::utils::get_cube_math_type_with_passthrough()
    python: "0"
outputs:
  y: empty(broadcast(x1.shape[:-2], x2.shape[:-2]) + [x1.shape[-2], x2.shape[-1]],
    float32 if fused_op_type == '16cast32' else x1.dtype)
dtypes: [float16, bfloat16]
samples:
  - tensor(4, 16), tensor(16, 8), bias=tensor(8), fused_op_type='relu'
  - tensor(3, 4, 16), tensor(3, 16, 8), x3=tensor(3, 4, 8), fused_op_type='add'
  - tensor(4, 16), tensor(16, 8), fused_op_type='16cast32'
