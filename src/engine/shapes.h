// Checks tensors against shapes in which a size may be a letter, as in {'B', 'T', 4096}.
#pragma once

#include <ATen/ATen.h>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace npuport::engine {

using Tensor = at::Tensor;
using Tensors = std::vector<at::Tensor>;

/// A number, or a capital letter that stands for the size at which it is first met.
struct Size {
  Size(int64_t number) : number(number) {}
  Size(int number) : number(number) {}
  Size(char letter) : letter(letter) {}

  int64_t number = 0;
  char letter = '\0';
};

using Shape = std::vector<Size>;

/// What the tensors checked so far have settled: the letters, one device and one float dtype.
class Shapes {
 public:
  /// Throws, naming the tensor as `what`. Without `dtype` it must have the common float dtype.
  Tensor check(std::string_view what, const Tensor& tensor, const Shape& shape,
               std::optional<at::ScalarType> dtype = {});

  [[nodiscard]] int64_t operator[](char letter) const { return sizes_.at(letter - 'A').value(); }

 private:
  std::array<std::optional<int64_t>, 26> sizes_;
  std::optional<at::ScalarType> floats_;
  std::optional<at::Device> device_;
};

/// Throws unless there are `needed` tensors. `which` lists them for the message.
void check_count(std::string_view what, const Tensors& tensors, int64_t needed,
                 std::string_view which);

}  // namespace npuport::engine
