format: 1
page: $OPS/ops-transformer/attention/inplace_fused_causal_conv1d/docs/aclnnInplaceFusedCausalConv1d.md
name: npu_fused_causal_conv1d_v2
internal_format: true
call:
  activation_mode: 1 if activation == 'silu' else 2 if activation == 'swish' else 0
  conv_mode: 1 if conv_mode == 'pangu' else 0
samples:
  - tensor(8, 128), tensor(3, 128), tensor(4, 2, 128), query_start_loc=tensor(3, values=[0, 3, 8]),
    cache_indices=tensor(2), initial_state_mode=tensor(2)
  - tensor(2, 1, 128), tensor(3, 128), tensor(4, 2, 128), cache_indices=tensor(2),
    num_computed_tokens=tensor(2), activation='swish', run_mode=1, conv_mode='pangu'
