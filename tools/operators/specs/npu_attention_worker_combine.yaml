format: 1
page: $OPS/ops-transformer/attention/attention_worker_combine/docs/aclnnAttentionWorkerCombine.md
name: npu_attention_worker_combine
outputs:
  y: empty([expert_scales.shape[0], hidden_size], bfloat16 if token_dtype == 1 else float16)
  next_layer_id: empty([1], int32)
samples:
  - tensor(1024, dtype=int8), tensor(8, 4, dtype=float32), tensor(1, dtype=int32), 128
  - tensor(1024, dtype=int8), tensor(8, 4, dtype=float32), tensor(1, dtype=int32), 128,
    token_dtype=1
