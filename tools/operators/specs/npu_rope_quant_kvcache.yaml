format: 1
page: $OPS/ops-transformer/posembedding/dequant_rope_quant_kvcache/docs/aclnnDequantRopeQuantKvcache.md
name: npu_rope_quant_kvcache
unchecked: [k_cache.rank, v_cache.rank, scale_v.rank, offset_k.rank, offset_v.rank]
let:
  width: v_cache.shape[3]
outputs:
  q: empty(x.shape[:-1] + [size_splits[0] // width, width], cos.dtype)
  k: empty(x.shape[:-1] + v_cache.shape[2:] if kv_output else [0], cos.dtype)
  v: empty_like(k)
call:
  k_cache: overwritten(k_cache)
  v_cache: overwritten(v_cache)
  weight_scale: None
  activation_scale: None
  bias: None
  quant_mode: "'dynamic' if quant_mode == 1 else 'static'"
  layout: input_layout
returns: [q, k, v, k_cache, v_cache]
samples:
  - tensor(2, 1, 512), tensor(2, 1, 1, 128), tensor(2, 1, 1, 128), tensor(2, 8, 1, 128),
    tensor(2, 8, 1, 128), tensor(2), tensor(128), tensor(128), [256, 128, 128], kv_output=True
  - tensor(2, 512), tensor(2, 128), tensor(2, 128), tensor(2, 8, 1, 128), tensor(2, 8, 1, 128),
    tensor(2), tensor(128), tensor(128), [256, 128, 128], offset_k=tensor(128),
    offset_v=tensor(128), cache_mode='page'
