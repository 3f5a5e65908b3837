format: 1
page: $OPS/ops-transformer/attention/mla_prolog_v3/docs/aclnnMlaPrologV3WeightNz.md
name: npu_mla_prolog_v3
internal_format: true
let:
  tokens: token_x.shape[:-1]
  heads: weight_uk.shape[0]
  quantized: weight_quant_mode >= 2 and kv_cache_quant_mode == 1
  norm_scale: dequant_scale_x.dtype if weight_quant_mode == 3 else float32
outputs:
  query: empty(tokens + [heads, weight_uk.shape[2]], token_x.dtype if quantized else bfloat16)
  query_rope: empty(tokens + [heads, rope_sin.shape[-1]], bfloat16)
  dequant_scale_q_nope: empty([prod(tokens), heads, 1], float32) if quantized else None
  query_norm: empty(tokens + weight_dq.shape[1:], weight_uq_qr.dtype) if query_norm_flag else None
  dequant_scale_q_norm:
    empty([prod(tokens), weight_dq.shape[1] // 32 if weight_quant_mode == 3 else 1],
    norm_scale) if query_norm_flag and weight_quant_mode != 0 else None
call:
  token_x: typed(token_x, token_x_dtype)
  weight_dq: typed(weight_dq, weight_dq_dtype)
  weight_uq_qr: typed(weight_uq_qr, weight_uq_qr_dtype)
  weight_dkv_kr: typed(weight_dkv_kr, weight_dkv_kr_dtype)
  kv_cache: typed(kv_cache, kv_cache_dtype)
  query: typed(query, value_or(token_x_dtype, code(query.dtype)) if quantized else code(bfloat16))
  query_norm: typed(query_norm, token_x_dtype)
returns:
  - query
  - query_rope
  - value_or(dequant_scale_q_nope, empty([0], float32))
  - value_or(query_norm, empty([0], weight_uq_qr.dtype))
  - value_or(dequant_scale_q_norm, empty([0], norm_scale))
dtypes: [bfloat16]
samples:
  - tensor(2, 3, 7168), tensor(7168, 1536), tensor(1536, 384), tensor(2, 128, 512),
    tensor(7168, 576), tensor(1536), tensor(512), tensor(2, 3, 64), tensor(2, 3, 64),
    tensor(2, 16, 1, 512), tensor(2, 16, 1, 64), cache_index=tensor(2, 3)
  - tensor(3, 7168, dtype=int8), tensor(7168, 1536, dtype=int8), tensor(1536, 384, dtype=int8),
    tensor(2, 128, 512), tensor(7168, 576, dtype=int8), tensor(1536), tensor(512), tensor(3, 64),
    tensor(3, 64), tensor(2, 16, 1, 512, dtype=int8), tensor(2, 16, 1, 64), cache_index=tensor(3),
    dequant_scale_x=tensor(3, 1, dtype=float32), dequant_scale_w_dq=tensor(1, 1536, dtype=float32),
    dequant_scale_w_uq_qr=tensor(1, 384, dtype=float32),
    dequant_scale_w_dkv_kr=tensor(1, 576, dtype=float32), quant_scale_ckv=tensor(1, dtype=float32),
    query_norm_flag=True, weight_quant_mode=2, kv_cache_quant_mode=1, query_quant_mode=1
