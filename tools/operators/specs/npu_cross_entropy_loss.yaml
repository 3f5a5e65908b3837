format: 1
page: $OPS/ops-nn/loss/cross_entropy_loss/docs/aclnnCrossEntropyLoss.md
name: npu_cross_entropy_loss
let:
  losses: input.shape[0] if reduction == 'none' else 1
outputs:
  loss: empty([losses], input.dtype)
  log_prob: empty_like(input)
  zloss: empty([losses if return_zloss else 0], input.dtype)
  lse_for_zloss: empty([input.shape[0] if lse_square_scale_for_zloss != 0 else 0], input.dtype)
samples:
  - tensor(4, 10), tensor(4)
  - tensor(4, 10), tensor(4), tensor(10), 'none', 3, 0.1
