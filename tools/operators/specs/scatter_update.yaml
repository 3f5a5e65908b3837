format: 1
page: $OPS/ops-nn/index/scatter/docs/aclnnInplaceScatterUpdate.md
name: scatter_update
below_950: aclnn
call:
  data: self
samples:
  - tensor(2, 2, 8, 16), tensor(2), tensor(2, 2, 1, 16), -2
