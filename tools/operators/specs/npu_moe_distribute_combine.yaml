format: 1
page: $OPS/ops-transformer/mc2/moe_distribute_combine/docs/aclnnMoeDistributeCombine.md
name: npu_moe_distribute_combine
outputs:
  x: empty([expert_ids.shape[0], expand_x.shape[1]], expand_x.dtype if expand_x.dtype != int32
    else bfloat16 if out_dtype == 0 else float16)
call:
  global_bs: global_bs if global_bs != 0 else expert_ids.shape[0] * ep_world_size
samples:
  - tensor(128, 1024), tensor(8, 2), tensor(16), tensor(16), tensor(8, 2), 'ep', 8, 1, 16
  - tensor(128, 1024), tensor(8, 2), tensor(16), tensor(32), tensor(8, 2), 'ep', 8, 1, 16,
    tp_send_counts=tensor(2), group_tp='tp', tp_world_size=2, tp_rank_id=1, global_bs=128
