format: 1
page: $OPS/ops-math/math/add_lora/docs/aclnnAddLora.md
name: npu_batch_gather_matmul_
call:
  y: self
  y_slice_size: self.shape[1] if y_slice_size == -1 else y_slice_size
  out: self
samples:
  - tensor(4, 128), tensor(4, 16), tensor(2, 1, 128, 16), tensor(4)
  - tensor(4, 256), tensor(4, 32), tensor(2, 3, 128, 16), tensor(4), tensor(2, 3, 16, 32), 1, 0.5,
    128, 128
