format: 1
page: $OPS/ops-nn/activation/gelu_quant/docs/aclnnGeluQuant.md
name: npu_gelu_quant
let:
  wanted: value_or(dst_type, code(int8))
outputs:
  y: empty_like(self, dtype(wanted))
  out_scale: empty(self.shape[:-1], float32) if quant_mode == 'dynamic' else None
call:
  dst_type: acl_code(wanted)
  y: typed(y, wanted)
samples:
  - tensor(..., 16)
  - tensor(4, 16), input_scale=tensor(16), approximate='tanh', quant_mode='static',
    dst_type=hifloat8, round_mode='round'
