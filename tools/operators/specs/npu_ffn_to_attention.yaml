format: 1
page: $OPS/ops-transformer/mc2/ffn_to_attention/docs/aclnnFFNToAttention.md
name: npu_ffn_to_attention
samples:
  - tensor(20, 1024), tensor(20), tensor(20), tensor(20), tensor(20), tensor(1), 'ep', 16,
    [1, 4, 5], [1, 4, 5, 1024]
  - tensor(20, 1024), tensor(20), tensor(20), tensor(20), tensor(20), tensor(1), 'ep', 16,
    [1, 4, 5], [1, 4, 5, 1024], attn_rank_table=tensor(11)
