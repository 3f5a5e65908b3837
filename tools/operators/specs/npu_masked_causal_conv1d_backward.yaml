format: 1
page: $OPS/ops-transformer/attention/masked_causal_conv1d_backward/docs/aclnnMaskedCausalConv1dBackward.md
name: npu_masked_causal_conv1d_backward
outputs:
  grad_x: empty_like(grad_output)
  grad_weight: empty_like(weight, grad_output.dtype)
call: {grad_y: grad_output, x: input}
samples:
  - tensor(8, 2, 64), tensor(8, 2, 64), tensor(3, 64)
  - tensor(8, 2, 64), tensor(8, 2, 64), tensor(3, 64), mask=tensor(2, 8)
