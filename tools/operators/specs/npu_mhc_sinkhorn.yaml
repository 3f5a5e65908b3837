format: 1
page: $OPS/ops-transformer/mhc/mhc_sinkhorn/docs/aclnnMhcSinkhorn.md
name: npu_mhc_sinkhorn
let:
  sums: 2 * num_iters * prod(x.shape[:-2]) * 8
outputs:
  output: empty_like(x)
  norm: empty([sums * x.shape[-1]], x.dtype) if out_flag == 1 else None
  sum: empty([sums], x.dtype) if out_flag == 1 else None
samples:
  - tensor(2, 3, 4, 4), num_iters=5, out_flag=1
  - tensor(6, 4, 4)
