format: 1
page: $OPS/ops-nn/index/scatter_nd_update/docs/aclnnScatterNdUpdate.md
name: npu_scatter_nd_update
call:
  var: self
samples:
  - tensor(8, 16), tensor(2, 1), tensor(2, 16)
