format: 1
page: $OPS/ops-transformer/ffn/ffn_worker_batching/docs/aclnnFfnWorkerBatching.md
name: npu_ffn_worker_batching
let:
  rows: prod(max_out_shape[:3])
outputs:
  y: empty([rows, max_out_shape[3]], int8 if token_dtype == 2 else bfloat16 if token_dtype == 1
    else float16)
  group_list: empty([expert_num, 2], int64)
  session_ids: empty([rows], int32)
  micro_batch_ids: empty([rows], int32)
  token_ids: empty([rows], int32)
  expert_offsets: empty([rows], int32)
  dynamic_scale: empty([rows], float32)
  actual_token_num: empty([1], int64)
samples:
  - tensor(1024, dtype=int8), 8, [2, 4, 3, 64]
  - tensor(1024, dtype=int8), 8, [2, 4, 3, 64], token_dtype=1, need_schedule=1
  - tensor(1024, dtype=int8), 8, [2, 4, 3, 64], token_dtype=2, layer_num=2
