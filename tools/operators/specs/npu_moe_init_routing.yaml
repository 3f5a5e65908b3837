format: 1
page: $OPS/ops-transformer/moe/moe_init_routing/docs/aclnnMoeInitRouting.md
name: npu_moe_init_routing
let:
  active: min(active_num, x.shape[0])
outputs:
  expanded_x: empty([active * expert_idx.shape[1], x.shape[1]], x.dtype)
  expanded_row_idx: empty([row_idx.numel()], row_idx.dtype)
  expanded_expert_idx: empty([expert_idx.numel()], expert_idx.dtype)
call:
  active_num: active
samples:
  - tensor(6, 16), tensor(6, 2), tensor(6, 2), 4
  - tensor(6, 16), tensor(6, 2), tensor(6, 2), 99
