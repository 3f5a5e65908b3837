#include "engine/shapes.h"

namespace npuport::engine {
namespace {

/// A string in torch 2.10, and a view later.
auto dtype_name(at::ScalarType dtype) { return c10::getDtypeNames(dtype).first; }

}  // namespace

Tensor Shapes::check(std::string_view what, const Tensor& tensor, const Shape& shape,
                     std::optional<at::ScalarType> dtype) {
  TORCH_CHECK(tensor.defined(), what, " is missing");
  if (!device_) device_ = tensor.device();
  TORCH_CHECK(tensor.device() == *device_, what, " must be on ", *device_, ", and it is on ",
              tensor.device());

  if (!dtype && !floats_) {
    TORCH_CHECK(tensor.is_floating_point(), what, " must have a float dtype, and it is ",
                dtype_name(tensor.scalar_type()));
    floats_ = tensor.scalar_type();
  }
  const at::ScalarType needed = dtype ? *dtype : floats_.value();
  TORCH_CHECK(tensor.scalar_type() == needed, what, " must have the dtype ", dtype_name(needed),
              ", and it is ", dtype_name(tensor.scalar_type()));

  const auto settled = [&](const Size& size) {
    return size.letter == '\0' ? size.number : sizes_.at(size.letter - 'A');
  };
  const auto shape_text = [&] {
    std::string text;
    for (const Size& size : shape) {
      const auto number = settled(size);
      text +=
          c10::str(text.empty() ? "" : ", ", number ? c10::str(*number) : c10::str(size.letter));
    }
    return text;
  };
  bool fits = tensor.dim() == std::ssize(shape);
  for (int64_t axis = 0; fits && axis < tensor.dim(); ++axis) {
    if (!settled(shape[axis])) sizes_.at(shape[axis].letter - 'A') = tensor.size(axis);
    fits = settled(shape[axis]) == tensor.size(axis);
  }
  TORCH_CHECK(fits, what, " must have the shape [", shape_text(), "], and it has ", tensor.sizes());
  return tensor;
}

void check_count(std::string_view what, const Tensors& tensors, int64_t needed,
                 std::string_view which) {
  TORCH_CHECK(std::ssize(tensors) == needed, "it needs ", needed, " ", what, " (", which,
              "), and got ", tensors.size());
}

}  // namespace npuport::engine
