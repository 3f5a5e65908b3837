format: 1
page: $OPS/ops-nn/norm/sync_batch_norm_gather_stats/docs/aclnnSyncBatchNormGatherStats.md
name: batch_norm_gather_stats_update
below_950: aclnn
checks:
  - running_mean is None or running_mean.dtype == mean.dtype
  - running_var is None or running_var.dtype == mean.dtype
outputs:
  batch_mean: empty([input.shape[1]], mean.dtype)
  batch_invstd: empty_like(batch_mean)
call:
  total_sum: mean
  total_square_sum: invstd
  sample_count: counts.to(int32)
  mean: value_or(running_mean, zeros([input.shape[1]], mean.dtype))
  variance: value_or(running_var, ones([input.shape[1]], mean.dtype))
dtypes: [float32]
samples:
  - tensor(2, 6, 4, 4), tensor(3, 6), tensor(3, 6), tensor(6), tensor(6), 0.1, 0.001,
    tensor(3, dtype=int32, low=1, high=99)
  - tensor(2, 6, 4, 4), tensor(3, 6), tensor(3, 6), None, None, 0.1, 0.001,
    tensor(3, dtype=int64, low=1, high=99)
