format: 1
page: $OPS/ops-transformer/attention/prompt_flash_attention/docs/aclnnPromptFlashAttentionV3.md
name: npu_prompt_flash_attention
let:
  precise: 10 <= sparse_mode <= 14
  shape: query.transpose(1, 2).shape if input_layout == 'BNSD_BSND' else replace(query.shape, -1,
    value.shape[-1]) if input_layout == 'TND' else query.shape
outputs:
  attention: empty(shape, int8 if quant_scale2 is not None else float16 if query.dtype == int8
    else query.dtype)
call:
  actual_seq_lengths: value_or(actual_seq_lengths, [])
  actual_seq_lengths_kv: value_or(actual_seq_lengths_kv, [])
  sparse_mode: sparse_mode - 10 if precise else sparse_mode
  inner_precise: 0 if precise else 1
samples:
  - tensor(2, 8, 128), tensor(2, 16, 128), tensor(2, 16, 128), num_heads=2,
    actual_seq_lengths=[5, 8]
  - tensor(2, 4, 8, 64), tensor(2, 4, 16, 64), tensor(2, 4, 16, 64), atten_mask=tensor(8, 16),
    quant_scale2=tensor(1), num_heads=4, input_layout='BNSD_BSND', sparse_mode=11
