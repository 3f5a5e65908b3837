format: 1
page: $OPS/ops-nn/conv/deformable_conv2d/docs/aclnnDeformableConv2d.md
name: npu_deformable_conv2d
outputs:
  out: empty([input.shape[0], weight.shape[0]] + offset.shape[2:], input.dtype)
  deform:
    empty(input.shape[:2] + [offset.shape[2] * kernel_size[0], offset.shape[3] * kernel_size[1]],
    input.dtype)
samples:
  - tensor(2, 4, 8, 8), tensor(6, 4, 3, 2), tensor(2, 18, 6, 7), None, [3, 2], [1, 1, 1, 1],
    [0, 0, 0, 0]
  - tensor(2, 4, 8, 8), tensor(6, 2, 3, 3), tensor(2, 27, 4, 4), tensor(6), [3, 3], [1, 1, 2, 2],
    [1, 1, 1, 1], groups=2
