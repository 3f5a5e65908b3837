format: 1
page: $OPS/ops-transformer/attention/quant_lightning_indexer/docs/aclnnQuantLightningIndexer.md
name: npu_quant_lightning_indexer
outputs:
  out: empty(query.shape[:-2] + [key.shape[-2], sparse_count], int32)
call:
  query: typed(query, query_dtype)
  key: typed(key, key_dtype)
samples:
  - tensor(2, 4, 64, 128, dtype=int8), tensor(2, 16, 1, 128, dtype=int8), tensor(2, 4, 64),
    tensor(2, 4, 64), tensor(2, 16, 1), 0, 0, sparse_count=8
  - tensor(4, 64, 128, dtype=uint8), tensor(16, 1, 128, dtype=uint8), tensor(4, 64), tensor(4, 64),
    tensor(16, 1), 0, 0, actual_seq_lengths_query=tensor(1, values=[4]),
    actual_seq_lengths_key=tensor(1, values=[16]), layout_query='TND', layout_key='TND',
    query_dtype=hifloat8, key_dtype=hifloat8
