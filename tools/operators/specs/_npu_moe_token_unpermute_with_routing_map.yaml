format: 1
page: $OPS/ops-transformer/moe/moe_token_unpermute_with_routing_map/docs/aclnnMoeTokenUnpermuteWithRoutingMap.md
name: _npu_moe_token_unpermute_with_routing_map
outputs:
  unpermuted_tokens: empty(restore_shape[:2], permuted_tokens.dtype)
  out_index: empty_like(sorted_indices)
  permute_token_id: empty_like(sorted_indices)
  permute_probs: empty_like(sorted_indices, probs.dtype) if probs is not None else None
call:
  padded_mode: drop_and_pad
samples:
  - tensor(12, 16), tensor(12), [6, 16], probs=tensor(6, 4), routing_map=tensor(6, 4)
  - tensor(12, 16), tensor(12), [6, 16], drop_and_pad=True
