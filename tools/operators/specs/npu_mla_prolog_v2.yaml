format: 1
page: $OPS/ops-transformer/attention/mla_prolog_v2/docs/aclnnMlaPrologV2WeightNz.md
name: npu_mla_prolog_v2
internal_format: true
let:
  heads: token_x.shape[:-1] + weight_uk.shape[:1]
  quantized: token_x.dtype == int8 and quant_scale_ckv is not None
outputs:
  query: empty(heads + weight_uk.shape[2:], int8 if quantized else rope_sin.dtype)
  query_rope: empty(heads + rope_sin.shape[-1:], bfloat16)
  dequant_scale_q_nope: empty([prod(heads[:-1]), heads[-1], 1] if quantized else [1], float32)
call: {kv_cache: overwritten(kv_cache), kr_cache: overwritten(kr_cache)}
returns: [query, query_rope, kv_cache, kr_cache, dequant_scale_q_nope]
samples:
  - tensor(2, 3, 7168), tensor(7168, 1536), tensor(1536, 384), tensor(2, 128, 512),
    tensor(7168, 576), tensor(1536), tensor(512), tensor(2, 3, 64), tensor(2, 3, 64), tensor(2, 3),
    tensor(2, 16, 1, 512), tensor(2, 16, 1, 64)
  - tensor(3, 7168, dtype=int8), tensor(7168, 1536, dtype=int8), tensor(1536, 384, dtype=int8),
    tensor(2, 128, 512), tensor(7168, 576, dtype=int8), tensor(1536), tensor(512), tensor(3, 64),
    tensor(3, 64), tensor(3), tensor(2, 16, 1, 512, dtype=int8), tensor(2, 16, 1, 64),
    dequant_scale_x=tensor(3, 1), dequant_scale_w_dq=tensor(1, 1536),
    dequant_scale_w_uq_qr=tensor(1, 384), dequant_scale_w_dkv_kr=tensor(1, 576),
    quant_scale_ckv=tensor(1, 512)
