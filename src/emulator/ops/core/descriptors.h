// What the handles of aclCreateTensor and its kin stand for.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "emulator/ops/core/dtype.h"

namespace npuport::ops {

/// A strided view of device memory. Sizes, strides and the offset count elements.
struct TensorDescriptor {
  DataType dtype;
  int32_t format;
  at::DimVector sizes;
  at::DimVector strides;
  int64_t offset;
  at::DimVector storage_sizes;
  void* storage;

  /// The address of the first element.
  [[nodiscard]] std::byte* data() const;
  /// The number of bytes from the first element to the end of the last.
  [[nodiscard]] size_t extent() const;
  /// A CPU tensor over the same memory. It cannot grow past `extent`.
  [[nodiscard]] at::Tensor view() const;
};

/// A list owns the handles that it was made from, and destroys them with itself.
template <class Element>
struct HandleList {
  std::vector<const void*> handles;
};

}  // namespace npuport::ops
