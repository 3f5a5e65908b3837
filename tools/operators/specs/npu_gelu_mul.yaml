format: 1
page: $OPS/ops-nn/activation/gelu_mul/docs/aclnnGeluMul.md
name: npu_gelu_mul
outputs:
  out: empty(replace(input.shape, -1, input.shape[-1] // 2), input.dtype)
samples:
  - tensor(..., 64)
  - tensor(4, 16), approximate='tanh'
