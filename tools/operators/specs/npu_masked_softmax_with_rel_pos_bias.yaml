format: 1
page: $OPS/ops-nn/norm/masked_softmax_with_rel_pos_bias/docs/aclnnMaskedSoftmaxWithRelPosBias.md
name: npu_masked_softmax_with_rel_pos_bias
outputs:
  out: empty_like(x)
samples:
  - tensor(4, 2, 8, 16), tensor(2, 8, 16), tensor(2, 8, 16), 0.5
  - tensor(4, 2, 8, 16), None, tensor(2, 8, 16)
