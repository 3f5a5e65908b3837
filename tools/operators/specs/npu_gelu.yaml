format: 1
page: $OPS/ops-nn/activation/gelu_v2/docs/aclnnGeluV2.md
name: npu_gelu
outputs:
  y: empty_like(self)
checks:
  - approximate in ['none', 'tanh']
call:
  approximate: 1 if approximate == 'tanh' else 0
samples:
  - tensor(..., 16)
  - tensor(16), approximate='tanh'
