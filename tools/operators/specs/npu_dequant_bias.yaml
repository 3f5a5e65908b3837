format: 1
page: $OPS/ops-nn/quant/dequant_bias/docs/aclnnDequantBias.md
name: npu_dequant_bias
outputs:
  out: empty_like(x, value_or(output_dtype, float16))
call:
  activate_scale: activation_scale
  output_dtype: acl_code(out.dtype)
samples:
  - tensor(4, 16, dtype=int32), tensor(16, dtype=float32), None, None
  - tensor(4, 16, dtype=int32), tensor(16, dtype=bfloat16), tensor(4, dtype=float32),
    tensor(16, dtype=bfloat16), output_dtype=bfloat16
