format: 1
page: $OPS/ops-transformer/mc2/matmul_reduce_scatter_v2/docs/aclnnMatmulReduceScatterV2.md
name: npu_quant_mm_reduce_scatter
let:
  groups: value_or(group_sizes, [0, 0, 0])
  older:
    type: bool
    cpp: c10_npu::GetSocVersion() < c10_npu::SocVersion::Ascend950
    python: "True"
outputs:
  output: empty([self.shape[0] // world_size, x2.shape[1]], self.dtype if y_dtype is None
    else dtype(y_dtype))
  amax: empty([1], float32) if amax_output else None
call:
  x1: typed(self, x1_dtype)
  x2: typed(x2, x2_dtype)
  x1_scale: typed(x1_scale, x1_scale_dtype)
  x2_scale: typed(x2_scale, x2_scale_dtype)
  group: hcom
  stream_mode: 1
  group_size: groups[0] << 32 | groups[1] << 16 | groups[2]
  comm_mode: value_or(comm_mode, 'aiv' if older else 'ai_cpu')
samples:
  - tensor(16, 256), tensor(256, 32), 'tp', 4, amax_output=True
  - tensor(16, 256, dtype=int8), tensor(256, 32, dtype=int8), 'tp', 2,
    x1_scale=tensor(16, 1, dtype=float32), x2_scale=tensor(1, 32, dtype=float32), y_dtype=bfloat16,
    comm_mode='aiv'
