format: 1
page: $OPS/ops-nn/activation/swiglu_group_quant_grad/docs/aclnnSwigluGroupQuantGrad.md
name: npu_swiglu_group_quant_backward
outputs:
  grad_x: empty_like(x)
  grad_weight: empty([0], float32) if weight is None else empty_like(weight)
samples:
  - tensor(4, 128), tensor(4, 256)
  - tensor(4, 128), tensor(4, 256), weight=tensor(4, 1), y_origin=tensor(4, 128),
    group_index=tensor(2, values=[1, 3]), clamp_limit=7.0
