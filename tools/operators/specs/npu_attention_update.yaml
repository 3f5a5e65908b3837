format: 1
page: $OPS/ops-transformer/attention/attention_update/docs/aclnnAttentionUpdate.md
name: npu_attention_update
outputs:
  out: empty_like(local_out[0])
  lse_out: empty_like(lse[0]) if update_type == 1 else None
samples:
  - lse=[tensor(8), tensor(8)], local_out=[tensor(8, 64), tensor(8, 64)], update_type=1
  - lse=[tensor(8)], local_out=[tensor(8, 64)], update_type=0
