format: 1
page: $OPS/ops-transformer/mc2/moe_distribute_dispatch_setup/docs/aclnnMoeDistributeDispatchSetup.md
name: npu_moe_distribute_dispatch_setup
let:
  hidden: x.shape[1]
  rows: x.shape[0] * (expert_ids.shape[1] + shared_expert_num)
  local: 1 if ep_rank_id < shared_expert_rank_num
    else moe_expert_num // (ep_world_size - shared_expert_rank_num)
  row_bytes: hidden * 2 if quant_mode == 0 else hidden if quant_mode == 1 else round_up(hidden,
    32) + 4 if quant_mode == 2 else round_up(hidden, 128) + ceil_div(hidden,
    128) * 4 if quant_mode == 3 else round_up(hidden, 256) + round_up(ceil_div(hidden, 32), 2)
outputs:
  y: empty([rows, round_up(row_bytes, 512) // (2 if quant_mode == 0 else 1)],
    x.dtype if y_dtype is None else dtype(y_dtype))
  expand_idx: empty([x.shape[0] * expert_ids.shape[1]], int32)
  comm_cmd_info: empty([(rows + ep_world_size * local) * 16], int32)
samples:
  - tensor(8, 1024), tensor(8, 2), 'ep', 2, 1, 8, shared_expert_num=0
  - tensor(8, 1024), tensor(8, 2), 'ep', 8, 0, 14, shared_expert_rank_num=1, quant_mode=2,
    y_dtype=int8
  - tensor(8, 1024), tensor(8, 2), 'ep', 2, 1, 8, quant_mode=3, y_dtype=float8_e5m2
  - tensor(8, 1024), tensor(8, 2), 'ep', 2, 1, 8, quant_mode=4, y_dtype=float8_e4m3fn
