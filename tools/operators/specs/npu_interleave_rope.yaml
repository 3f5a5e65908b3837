format: 1
page: $OPS/ops-transformer/posembedding/interleave_rope/docs/aclnnInterleaveRope.md
name: npu_interleave_rope
below_950: aclnn
outputs:
  out: empty_like(x)
samples:
  - tensor(2, 4, 3, 64), tensor(2, 1, 3, 64), tensor(2, 1, 3, 64)
