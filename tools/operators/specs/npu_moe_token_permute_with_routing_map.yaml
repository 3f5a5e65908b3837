format: 1
page: $OPS/ops-transformer/moe/moe_token_permute_with_routing_map/docs/aclnnMoeTokenPermuteWithRoutingMap.md
name: npu_moe_token_permute_with_routing_map
let:
  asked: value_or(num_out_tokens, tokens.shape[0])
  rows: asked - asked % routing_map.shape[1 if drop_and_pad else 0]
outputs:
  permute_tokens: empty([rows, tokens.shape[1]], tokens.dtype)
  permute_probs: empty([rows], probs.dtype) if probs is not None else None
  sorted_indices: empty([rows], int32)
call:
  num_out_tokens: asked
samples:
  - tensor(6, 16), tensor(6, 4), probs=tensor(6, 4), num_out_tokens=12
  - tensor(6, 16), tensor(6, 4), drop_and_pad=True
