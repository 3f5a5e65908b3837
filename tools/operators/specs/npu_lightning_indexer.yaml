format: 1
page: $OPS/ops-transformer/attention/lightning_indexer/docs/aclnnLightningIndexer.md
name: npu_lightning_indexer
let:
  shape: query.shape[:-2] + [key.shape[-2], sparse_count]
outputs:
  sparse_indices: empty(shape, int32)
  sparse_values: empty(shape if return_value else [0], query.dtype)
call:
  return_values: return_value
samples:
  - tensor(2, 4, 64, 128), tensor(2, 16, 1, 128), tensor(2, 4, 64), sparse_count=8,
    return_value=True
  - tensor(4, 64, 128), tensor(2, 16, 1, 128), tensor(4, 64),
    actual_seq_lengths_query=tensor(1, values=[4]), actual_seq_lengths_key=tensor(1, values=[20]),
    block_table=tensor(1, 2), layout_query='TND', layout_key='PA_BSND'
