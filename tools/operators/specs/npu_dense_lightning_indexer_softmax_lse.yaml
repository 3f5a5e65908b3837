format: 1
page: $OPS/ops-transformer/attention/dense_lightning_indexer_softmax_lse/docs/aclnnDenseLightningIndexerSoftmaxLse.md
name: npu_dense_lightning_indexer_softmax_lse
outputs:
  softmax_max: empty(query_index.shape[:-3] + [key_index.shape[-2], query_index.shape[-3]], float32)
  softmax_sum: empty_like(softmax_max)
call:
  weight: weights
  actual_seq_lengths_query: actual_seq_qlen
  actual_seq_lengths_key: actual_seq_klen
samples:
  - tensor(2, 4, 8, 128), tensor(2, 6, 1, 128), tensor(2, 4, 8)
  - tensor(4, 8, 128), tensor(6, 1, 128), tensor(4, 8), actual_seq_qlen=[4], actual_seq_klen=[6],
    layout='TND'
