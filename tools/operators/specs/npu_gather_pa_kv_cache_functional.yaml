format: 1
page: $OPS/ops-transformer/attention/gather_pa_kv_cache/docs/aclnnGatherPaKvCache.md
name: npu_gather_pa_kv_cache_functional
internal_format: true
let:
  blocked:
    type: bool
    cpp: at_npu::native::custom_ops::get_npu_format(key_cache) == ACL_FORMAT_FRACTAL_NZ
    python: "False"
call:
  cache_mode: "'PA_NZ' if blocked else 'Norm'"
samples:
  - tensor(4, 16, 2, 32), tensor(4, 16, 2, 16), tensor(2, 2), tensor(2, dtype=int32, values=[3, 5]),
    tensor(8, 2, 32), tensor(8, 2, 16)
  - tensor(4, 16, 2, 32), tensor(4, 16, 2, 16), tensor(2, 2),
    tensor(3, dtype=int32, values=[0, 3, 8]), tensor(8, 2, 32), tensor(8, 2, 16),
    seq_offset=tensor(2), is_seq_lens_cumsum=True
