format: 1
page: $OPS/ops-transformer/attention/block_sparse_attention_grad/docs/aclnnBlockSparseAttentionGrad.md
name: npu_block_sparse_attention_backward
outputs:
  dq: empty_like(query)
  dk: empty_like(key)
  dv: empty_like(value)
call:
  dout: d_out
  atten_mask: None
  block_shape: value_or(block_shape, [128, 128])
  mask_type: 0
  pre_tokens: 2147483647
  next_tokens: 2147483647
samples:
  - tensor(128, 2, 128), tensor(128, 2, 128), tensor(256, 1, 128), tensor(256, 1, 128),
    tensor(128, 2, 128), tensor(128, 2, 1), tensor(1, 2, 1, 1), [128, 256], [128], [256], 'TND',
    'TND', 1, 0.1
  - tensor(1, 2, 128, 128), tensor(1, 2, 128, 128), tensor(1, 2, 256, 128), tensor(1, 2, 256, 128),
    tensor(1, 2, 128, 128), tensor(1, 2, 128, 1), tensor(1, 2, 1, 2), None, None, None, 'BNSD',
    'BNSD', 2, 0.1
