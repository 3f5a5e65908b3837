format: 1
page: $OPS/ops-transformer/attention/scatter_pa_kv_cache/docs/aclnnScatterPaKvCache.md
name: npu_scatter_pa_kv_cache
internal_format: true
call:
  compress_seq_offset: compress_seq_offsets
  scatter_mode: "'None'"
  strides: "[1, 1]"
  offsets: "[0, 0]"
samples:
  - tensor(3, 2, 32), tensor(3, 2, 32), tensor(2, 4, 16, 16), tensor(2, 4, 16, 16),
    tensor(3, values=[0, 5, 17])
  - tensor(3, 2, 32), tensor(3, 2, 32), tensor(2, 16, 2, 32), tensor(2, 16, 2, 32),
    tensor(3, values=[0, 5, 17]), cache_mode='Norm'
