format: 1
page: $OPS/ops-transformer/attention/lightning_indexer_grad/docs/aclnnLightningIndexerGrad.md
name: npu_lightning_indexer_grad
let:
  deterministic:
    type: bool
    cpp: at::globalContext().deterministicAlgorithms()
    python: "False"
outputs:
  d_query: empty_like(query)
  d_key: empty_like(key)
  d_weights: empty_like(weights)
call: {spare_indices: sparse_indices, head_num: 0}
samples:
  - tensor(2, 4, 64, 128), tensor(2, 16, 1, 128), tensor(2, 4, 64, 128),
    tensor(2, 4, 8, dtype=int32), tensor(2, 4, 64)
  - tensor(4, 64, 128), tensor(16, 1, 128), tensor(4, 64, 128), tensor(4, 8, dtype=int32),
    tensor(4, 64), tensor(1, values=[4]), tensor(1, values=[16]), 'TND', 0
