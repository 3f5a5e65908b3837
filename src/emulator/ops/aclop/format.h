// The internal layouts in which the chip's matrix unit keeps tensors. The bytes in device memory
// are really laid out so, and a program that copies or reinterprets them sees what it would on a
// card.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "emulator/ops/core/descriptors.h"

namespace npuport::ops {

/// Numbered as in `torch_npu.Format`. The plain, row-major formats are left out.
enum Format : int32_t {
  kNC1HWC0 = 3,
  kFractalZ = 4,
  kNDHWC = 27,
  kFractalNZ = 29,
  kNDC1HWC0 = 32,
  kFractalZ3D = 33,
  /// FRACTAL_NZ whose tiles have the width that the name gives, whatever the dtype.
  kFractalNZ16 = 50,
  kFractalNZ32 = 51,
  kFractalNZ2 = 52,
  kFractalNZ4 = 53,
  kFractalNZ8 = 54,
};

bool is_tiled(int32_t format);

/// How FRACTAL_NZ stores [..., M, N]: as [..., ceil(N / width), ceil(M / 16), 16, width].
at::DimVector nz_storage_sizes(at::IntArrayRef sizes, int64_t width);

/// The values of a tensor of the shape `sizes` that `storage` holds in `format`.
at::Tensor untile(const at::Tensor& storage, int32_t format, at::IntArrayRef sizes);

/// A view of a plain tensor, and a row-major copy of an internal-format one or of its transposed
/// view.
at::Tensor values_of(const TensorDescriptor& tensor);

/// Writes `values` to an internal-format tensor, and zeros to its padding.
void tile(const at::Tensor& values, const TensorDescriptor& tensor);

}  // namespace npuport::ops
