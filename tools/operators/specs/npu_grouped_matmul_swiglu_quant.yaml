format: 1
page: $OPS/ops-transformer/gmm/grouped_matmul_swiglu_quant/docs/aclnnGroupedMatmulSwigluQuantWeightNZ.md
name: npu_grouped_matmul_swiglu_quant
internal_format: true
outputs:
  output: empty([x.shape[0], weight_scale.shape[-1] // 2], int8)
  output_scale: empty([x.shape[0]], x_scale.dtype)
  output_offset: empty([], float32)
samples:
  - tensor(8, 32, dtype=int8), tensor(2, 32, 64, dtype=int8), tensor(2, values=[3, 8]),
    tensor(2, 64), tensor(8)
