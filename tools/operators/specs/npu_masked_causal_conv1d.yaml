format: 1
page: $OPS/ops-transformer/attention/masked_causal_conv1d/docs/aclnnMaskedCausalConv1d.md
name: npu_masked_causal_conv1d
outputs:
  out: empty_like(input)
samples:
  - tensor(8, 2, 64), tensor(3, 64)
  - tensor(8, 2, 64), tensor(3, 64), mask=tensor(2, 8)
