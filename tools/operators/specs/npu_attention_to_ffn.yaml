format: 1
page: $OPS/ops-transformer/mc2/attention_to_ffn/docs/aclnnAttentionToFFN.md
name: npu_attention_to_ffn
samples:
  - tensor(1, 8, 1024), tensor(1), tensor(1), tensor(1), tensor(1, 8, 4), tensor(1, 9, 4), 'ep', 16,
    [11, 1, 34], [11, 1, 8, 5, 1024], [1, 8, 5], 8, sync_flag=1, ffn_start_rank_id=11
  - tensor(1, 8, 1024), tensor(1), tensor(1), tensor(1), tensor(1, 8, 4), tensor(1, 9, 4), 'ep', 16,
    [11, 1, 34], [11, 1, 8, 5, 1152], [1, 8, 5], 8, scales=tensor(1, 9, 1024),
    active_mask=tensor(1, 8), quant_mode=2
