format: 1
page: $OPS/ops-nn/activation/swi_glu/docs/aclnnSwiGlu.md
name: npu_swiglu
outputs:
  out: empty(replace(self.shape, dim, self.shape[dim] // 2), self.dtype)
samples:
  - tensor(..., 64)
  - tensor(8, 6), 0
