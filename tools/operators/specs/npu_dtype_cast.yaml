format: 1
page: $OPS/ops-math/math/cast/docs/aclnnCast.md
name: npu_dtype_cast
below_950: aclnn
let:
  source: value_or(input_dtype, code(self.dtype))
  nibbles: source in [torch_npu.float4_e2m1fn_x2, torch_npu.float4_e1m2fn_x2]
  shape: replace(self.shape, -1, self.shape[-1] * 2) if nibbles else self.shape
outputs:
  out: empty(packed(shape, dtype), dtype(dtype))
call:
  self: typed(self, source)
  out: typed(out, dtype)
samples:
  - tensor(..., 16), int32
  - tensor(4, 16), float4_e2m1fn_x2
  - tensor(4, 8, dtype=uint8), float16, float4_e1m2fn_x2
