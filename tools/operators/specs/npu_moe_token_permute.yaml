format: 1
page: $OPS/ops-transformer/moe/moe_token_permute/docs/aclnnMoeTokenPermute.md
name: npu_moe_token_permute
let:
  asked: value_or(num_out_tokens, 0)
  kept: min(asked, indices.numel()) if asked > 0 else indices.numel() + asked
outputs:
  permute_tokens: empty([kept, tokens.shape[1]], tokens.dtype)
  sorted_indices: empty([indices.numel()], int32)
call:
  num_out_tokens: kept
samples:
  - tensor(6, 16), tensor(6, 2)
  - tensor(6, 16), tensor(6, 2), 5
  - tensor(6, 16), tensor(6, 2), -2
