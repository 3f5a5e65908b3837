format: 1
page: $OPS/ops-transformer/attention/dense_lightning_indexer_grad_kl_loss/docs/aclnnDenseLightningIndexerGradKLLoss.md
name: npu_dense_lightning_indexer_grad_kl_loss
outputs:
  d_query_index: empty_like(query_index)
  d_key_index: empty_like(key_index)
  d_weights: empty_like(weights)
  loss: empty([1], float32)
call: {actual_seq_lengths_query: actual_seq_qlen, actual_seq_lengths_key: actual_seq_klen}
samples:
  - tensor(1, 4, 32, 128), tensor(1, 6, 32, 128), tensor(1, 4, 8, 128), tensor(1, 6, 1, 128),
    tensor(1, 4, 8), tensor(1, 32, 4, 1), tensor(1, 32, 4, 1), tensor(1, 1, 4), tensor(1, 1, 4),
    0.1, query_rope=tensor(1, 4, 32, 64), key_rope=tensor(1, 6, 32, 64)
  - tensor(4, 32, 128), tensor(6, 32, 128), tensor(4, 8, 128), tensor(6, 1, 128), tensor(4, 8),
    tensor(32, 4, 1), tensor(32, 4, 1), tensor(1, 4), tensor(1, 4), 0.1, actual_seq_qlen=[4],
    actual_seq_klen=[6], layout='TND'
