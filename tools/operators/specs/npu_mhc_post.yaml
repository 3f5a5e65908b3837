format: 1
page: $OPS/ops-transformer/mhc/mhc_post/docs/aclnnMhcPost.md
name: npu_mhc_post
outputs:
  out: empty_like(x)
samples:
  - tensor(6, 4, 32), tensor(6, 4, 4), tensor(6, 32), tensor(6, 4)
  - tensor(2, 3, 4, 32), tensor(2, 3, 4, 4), tensor(2, 3, 32), tensor(2, 3, 4)
