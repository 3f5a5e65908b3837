format: 1
page: $OPS/ops-transformer/moe/moe_gating_top_k_softmax_v2/docs/aclnnMoeGatingTopKSoftmaxV2.md
name: npu_moe_gating_top_k_softmax_v2
let:
  output_softmax_result_flag: renorm == 0 and output_softmax
outputs:
  y: empty(replace(x.shape, -1, k), x.dtype)
  expert_idx: empty_like(y, int32)
  softmax_result: empty(x.shape if output_softmax_result_flag else [0], float32)
samples:
  - tensor(6, 16), k=2, output_softmax=True
  - tensor(2, 3, 16), k=4, finished=tensor(2, 3), renorm=1, output_softmax=True
