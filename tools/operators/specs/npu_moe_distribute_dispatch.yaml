format: 1
page: $OPS/ops-transformer/mc2/moe_distribute_dispatch/docs/aclnnMoeDistributeDispatch.md
name: npu_moe_distribute_dispatch
let:
  top_k: expert_ids.shape[1]
  tokens: global_bs if global_bs != 0 else x.shape[0] * ep_world_size
  routed_ranks: ep_world_size - shared_expert_rank_num
  shared: ep_rank_id < shared_expert_rank_num if expert_shard_type == 0
    else ep_rank_id >= routed_ranks
  local: 1 if shared else moe_expert_num // routed_ranks
  rows: tokens // shared_expert_rank_num if shared else tokens * min(local, top_k)
  counts: ep_world_size * local * (2 if tp_world_size == 2 else 1) if expert_scales is None
    else ep_world_size * local + 2 * tokens * top_k * (ep_world_size // 8)
outputs:
  expand_x: empty([rows * max(tp_world_size, 1), x.shape[1]],
    x.dtype if scales is None and quant_mode == 0 else int8)
  dynamic_scales: empty(expand_x.shape[:1], float32)
  expand_idx: empty([x.shape[0] * top_k], int32)
  expert_token_nums: empty([local], int64)
  ep_recv_counts: empty([counts], int32)
  tp_recv_counts: empty([tp_world_size], int32)
  expand_scales: empty([rows], float32)
call:
  global_bs: tokens
samples:
  - tensor(8, 1024), tensor(8, 2), 'ep', 8, 1, 16, expert_scales=tensor(8, 2)
  - tensor(8, 1024), tensor(8, 2), 'ep', 8, 0, 7, group_tp='tp', tp_world_size=2,
    shared_expert_rank_num=1, quant_mode=2
