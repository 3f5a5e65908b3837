format: 1
page: $OPS/ops-nn/matmul/matmul_v2_compress_dequant/docs/aclnnMatmulCompressDequant.md
name: npu_matmul_compress_dequant
unchecked: bias.dtype
below_950: aclnn
outputs:
  out: empty([x1.shape[0], bias.shape[1]], float16)
call:
  deq_scale: scale
  offset_w: None
  offset_x: 0
  compress_info: "[8, 8, x1.shape[1], scale.shape[1], 1]"
samples:
  - tensor(16, 256, dtype=int8), tensor(4096, dtype=int8), tensor(8, dtype=int8),
    tensor(1, 128, dtype=int32), tensor(1, 128, dtype=uint64)
