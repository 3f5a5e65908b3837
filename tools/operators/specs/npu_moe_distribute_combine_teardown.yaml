format: 1
page: $OPS/ops-transformer/mc2/moe_distribute_combine_teardown/docs/aclnnMoeDistributeCombineTeardown.md
name: npu_moe_distribute_combine_teardown
outputs:
  x: empty([expert_ids.shape[0], expand_x.shape[1]], expand_x.dtype)
samples:
  - tensor(32, 1024), tensor(32, 1536), tensor(8, 2), tensor(16), tensor(8, 2), tensor(544), 'ep',
    2, 1, 8, shared_expert_num=0
  - tensor(32, 1024), tensor(32, 1536), tensor(8, 2), tensor(16), tensor(8, 2), tensor(544), 'ep',
    2, 1, 8, x_active_mask=tensor(8), shared_expert_x=tensor(8, 1024), global_bs=16
