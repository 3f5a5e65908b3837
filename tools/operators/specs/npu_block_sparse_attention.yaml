format: 1
page: $OPS/ops-transformer/attention/block_sparse_attention/docs/aclnnBlockSparseAttention.md
name: npu_block_sparse_attention
outputs:
  attention: empty_like(query)
  softmax_lse: empty(query.shape[:-1] + [1], float32)
call:
  atten_mask: None
  block_table: None
  mask_type: 0
  block_size: 0
  pre_tokens: 2147483647
  next_tokens: 2147483647
samples:
  - tensor(128, 2, 64), tensor(256, 1, 64), tensor(256, 1, 64), tensor(1, 2, 1, 2, dtype=int8),
    [128, 128], actual_seq_lengths=[128], actual_seq_lengths_kv=[256], inner_precise=0,
    softmax_lse_flag=1
  - tensor(1, 2, 128, 64), tensor(1, 2, 256, 64), tensor(1, 2, 256, 64),
    tensor(1, 2, 1, 2, dtype=int8), [128, 128], q_input_layout='BNSD', kv_input_layout='BNSD',
    num_key_value_heads=2, scale_value=0.125, inner_precise=0
