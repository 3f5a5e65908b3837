format: 1
page: $OPS/ops-transformer/ffn/ffn/docs/aclnnFFNV2.md
name: npu_ffn
outputs:
  y: empty(x.shape[:-1] + weight2.shape[-1:], x.dtype if deq_scale1 is None
    else value_or(output_dtype, float16))
call:
  expert_tokens: value_or(expert_tokens, value_or(expert_tokens_index, []))
  inner_precise: value_or(inner_precise, 0)
  tokens_index_flag: expert_tokens_index is not None
dtypes: [float16, bfloat16]
samples:
  - tensor(4, 32), tensor(32, 64), tensor(64, 32), 'gelu', bias1=tensor(64), bias2=tensor(32),
    inner_precise=1
  - tensor(4, 32), tensor(2, 32, 64), tensor(2, 64, 32), 'relu', expert_tokens_index=[1, 4]
  - tensor(4, 32, dtype=int8), tensor(2, 32, 64, dtype=int8), tensor(2, 64, 32, dtype=int8), 'relu',
    expert_tokens=[1, 3], scale=tensor(2), offset=tensor(2), deq_scale1=tensor(2, 64),
    deq_scale2=tensor(2, 32), output_dtype=bfloat16
