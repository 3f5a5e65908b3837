format: 1
page: $OPS/ops-nn/norm/bn_training_reduce/docs/aclnnBatchNormReduce.md
name: batch_norm_reduce
below_950: aclnn
outputs:
  sum: empty([input.shape[1]], float32)
  square_sum: empty_like(sum)
call:
  x: input.to(float32)
dtypes: [float16, float32]
samples:
  - tensor(2, 6, 4, 4), 0.001
