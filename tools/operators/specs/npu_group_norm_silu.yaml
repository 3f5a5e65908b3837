format: 1
page: $OPS/ops-nn/norm/group_norm_silu/docs/aclnnGroupNormSilu.md
name: npu_group_norm_silu
let:
  affine: weight.dtype if weight is not None else bias.dtype if bias is not None else input.dtype
outputs:
  out: empty_like(input)
  mean: empty([input.shape[0], group], promote(input.dtype, affine))
  rstd: empty_like(mean)
call: {gamma: weight, beta: bias}
samples:
  - tensor(2, 8, 4, 4), tensor(8), tensor(8), 4
  - tensor(3, 8, 5), None, None, 2, 0.01
