format: 1
page: $OPS/ops-nn/norm/group_norm_swish/docs/aclnnGroupNormSwish.md
name: npu_group_norm_swish
unchecked: bias.rank
outputs:
  y: empty_like(input)
  mean: empty([input.shape[0], num_groups], weight.dtype)
  rstd: empty_like(mean)
call: {gamma: weight, beta: bias, data_format: "'NCHW'", activate_swish: True}
samples:
  - tensor(2, 8, 4, 4), 4, tensor(8), tensor(8)
  - tensor(3, 8, 5), 2, tensor(8), tensor(8), None, 0.5
