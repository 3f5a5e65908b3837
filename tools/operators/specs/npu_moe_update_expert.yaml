format: 1
page: $OPS/ops-transformer/mc2/moe_update_expert/docs/aclnnMoeUpdateExpert.md
name: npu_moe_update_expert
outputs:
  balanced_expert_ids: empty_like(expert_ids)
  balanced_active_mask: empty_like(expert_ids, bool)
samples:
  - tensor(8, 2), tensor(4, 3), local_rank_id=1, world_size=4
  - tensor(8, 2), tensor(4, 3), expert_scales=tensor(8, 2), pruning_threshold=tensor(2),
    active_mask=tensor(8), local_rank_id=0, world_size=4, balance_mode=1
