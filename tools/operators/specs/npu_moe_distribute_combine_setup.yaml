format: 1
page: $OPS/ops-transformer/mc2/moe_distribute_combine_setup/docs/aclnnMoeDistributeCombineSetup.md
name: npu_moe_distribute_combine_setup
let:
  rows: expand_x.shape[0]
  hidden: expand_x.shape[1]
outputs:
  quant_expand_x: empty([rows, round_up(round_up(hidden, 32) + ceil_div(hidden, 8) * 4, 512)], int8)
  comm_cmd_info: empty([(rows + ep_world_size) * 16], int32)
samples:
  - tensor(32, 1024), tensor(8, 2), tensor(4096), 'ep', 2, 1, 8, shared_expert_num=0
