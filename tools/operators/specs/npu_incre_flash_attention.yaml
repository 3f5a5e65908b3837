format: 1
page: $OPS/ops-transformer/attention/incre_flash_attention/docs/aclnnIncreFlashAttentionV4.md
name: npu_incre_flash_attention
outputs:
  attention: empty_like(query, int8 if quant_scale2 is not None else float16 if query.dtype == int8
    else query.dtype)
call: {key: "[key]", value: "[value]"}
samples:
  - tensor(2, 1, 128), tensor(2, 16, 128), tensor(2, 16, 128), num_heads=2,
    actual_seq_lengths=[9, 16]
  - tensor(2, 4, 1, 64), tensor(2, 2, 16, 64), tensor(2, 2, 16, 64), atten_mask=tensor(2, 1, 1, 16),
    quant_scale2=tensor(1), num_heads=4, input_layout='BNSD', num_key_value_heads=2
