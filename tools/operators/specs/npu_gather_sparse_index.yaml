format: 1
page: $OPS/ops-nn/index/gather_v2/docs/aclnnGatherV3.md
name: npu_gather_sparse_index
outputs:
  out: empty(index.shape + input.shape[1:], input.dtype)
call: {dim: 0, batch_dims: 0, mode: 1}
samples:
  - tensor(16, 32), tensor(3, 5)
