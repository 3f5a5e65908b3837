format: 1
page: $OPS/ops-nn/vfusion/scaled_masked_softmax_v2/docs/aclnnScaledMaskedSoftmax.md
name: npu_scaled_masked_softmax
outputs:
  y: empty_like(x)
call: {scale: float(scale), fix_triu_mask: fixed_triu_mask}
samples:
  - tensor(2, 2, 32, 32), tensor(2, 1, 32, 32)
  - tensor(2, 2, 32, 32), tensor(2, 2, 32, 32), 0.5
