format: 1
page: $OPS/ops-transformer/posembedding/qkv_rms_norm_rope_cache/docs/aclnnQkvRmsNormRopeCache.md
name: npu_qkv_rms_norm_rope_cache
let:
  rows: qkv.shape[0]
outputs:
  q_out_before_quant: empty([rows, head_nums[0] * qkv_size[3]], qkv.dtype) if is_output_qkv
    else None
  k_out_before_quant: empty([rows, head_nums[1] * qkv_size[3]], qkv.dtype) if is_output_qkv
    else None
  v_out_before_quant: empty([rows, head_nums[2] * qkv_size[3]], qkv.dtype) if is_output_qkv
    else None
samples:
  - tensor(6, 512), tensor(128), tensor(128), tensor(6, 128), tensor(6, 128), tensor(6),
    tensor(6, 256), tensor(2, 8, 16, 16), tensor(2, 8, 16, 16), [2, 3, 4, 128], [2, 1, 1],
    is_output_qkv=True
  - tensor(6, 512), tensor(128), tensor(128), tensor(6, 128), tensor(6, 128), tensor(6),
    tensor(6, 256), tensor(2, 4, 16, 32, dtype=int8), tensor(2, 4, 16, 32, dtype=int8),
    [2, 3, 4, 128], [2, 1, 1], k_scale=tensor(1, 128), v_scale=tensor(1, 128)
