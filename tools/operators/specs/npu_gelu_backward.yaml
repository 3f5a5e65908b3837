format: 1
page: $OPS/ops-nn/activation/gelu_grad_v2/docs/aclnnGeluBackwardV2.md
name: npu_gelu_backward
outputs:
  grad_input: empty(broadcast(grad_output.shape, self.shape),
    promote(grad_output.dtype, self.dtype))
samples:
  - tensor(..., 16), tensor(..., 16)
  - tensor(4, 16, dtype=float32), tensor(4, 16, dtype=float32), approximate='tanh'
