format: 1
page: $OPS/ops-transformer/mc2/moe_distribute_dispatch_teardown/docs/aclnnMoeDistributeDispatchTeardown.md
name: npu_moe_distribute_dispatch_teardown
let:
  hidden: x.shape[1]
  tokens: global_bs if global_bs != 0 else x.shape[0] * ep_world_size
  shared: ep_rank_id < shared_expert_rank_num
  local: 1 if shared else moe_expert_num // (ep_world_size - shared_expert_rank_num)
  rows: tokens // shared_expert_rank_num if shared else tokens * min(local, expert_ids.shape[1])
  blocks: ceil_div(hidden, 128) if quant_mode == 3 else round_up(ceil_div(hidden, 32), 2)
outputs:
  expand_x: empty([rows, hidden], y.dtype)
  dynamic_scales: empty([rows, blocks] if quant_mode >= 3 else [rows],
    float8_e8m0fnu if quant_mode == 4 else float32)
  assist_info_for_combine: empty([rows * 128], int32)
  expert_token_nums: empty([local], int64)
samples:
  - tensor(8, 1024), tensor(16, 1024), tensor(8, 2), tensor(384), 'ep', 2, 1, 8, shared_expert_num=0
  - tensor(8, 1024), tensor(24, 1536, dtype=int8), tensor(8, 2), tensor(512), 'ep', 8, 0, 14,
    shared_expert_rank_num=1, quant_mode=2
  - tensor(8, 1024), tensor(16, 1536, dtype=float8_e5m2), tensor(8, 2), tensor(384), 'ep', 2, 1, 8,
    shared_expert_num=0, quant_mode=3
