// Convolutions.
#include "emulator/ops/aten/cube.h"
#include "emulator/ops/aten/slices.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {
namespace {

/// A padding may be given for both sides of each axis, which ATen takes only if they agree.
at::DimVector by_axis(Ints padding, In self) {
  if (std::ssize(padding) != 2 * (self.dim() - 2)) return at::DimVector(padding);
  at::DimVector each_axis;
  for (size_t i = 0; i < padding.size(); i += 2) {
    if (padding[i] != padding[i + 1]) not_emulated("with a padding that differs by side");
    each_axis.push_back(padding[i]);
  }
  return each_axis;
}

/// Only a transposed convolution reads its output padding.
at::DimVector output_padding_of(Ints given, bool transposed) {
  return transposed ? at::DimVector(given) : at::DimVector{0};
}

}  // namespace

OPERATOR(aclnnConvolution, In self, In weight, MaybeIn bias, Ints stride, Ints padding,
         Ints dilation, bool transposed, Ints output_padding, int64_t groups, Out out,
         int8_t cube_math) {
  const at::Tensor filter = cube_operand(weight, cube_math);
  for (const Slice& some : in_slices(self, out, weight.numel())) {
    some.of(out).store(at::convolution(cube_operand(some.of(self), cube_math), filter, upcast(bias),
                                       stride, by_axis(padding, self), dilation, transposed,
                                       output_padding_of(output_padding, transposed), groups));
  }
}

OPERATOR(aclnnConvolutionBackward, In grad, In self, In weight, Ints bias_sizes, Ints stride,
         Ints padding, Ints dilation, bool transposed, Ints output_padding, int64_t groups,
         Flags wanted, int8_t cube_math, MaybeOut grad_self, MaybeOut grad_weight,
         MaybeOut grad_bias) {
  const at::Tensor filter = cube_operand(weight, cube_math);
  const bool gives_input = wanted[0] && grad_self.defined();
  require(!gives_input || grad_self.sizes() == self.sizes(),
          "the input's gradient must have the input's shape");
  at::Tensor by_weight, by_bias;
  for (const Slice& some : in_slices(self, grad, weight.numel())) {
    const auto [of_input, of_weight, of_bias] = at::convolution_backward(
        cube_operand(some.of(grad), cube_math), cube_operand(some.of(self), cube_math), filter,
        Ints{grad.size(1)}, stride, by_axis(padding, self), dilation, transposed,
        output_padding_of(output_padding, transposed), groups, {wanted[0], wanted[1], wanted[2]});
    if (gives_input) some.of(grad_self).store(of_input);
    if (wanted[1]) by_weight = by_weight.defined() ? by_weight.add_(of_weight) : of_weight;
    if (wanted[2]) by_bias = by_bias.defined() ? by_bias.add_(of_bias) : of_bias;
  }
  store(std::tuple(by_weight, by_bias), grad_weight, grad_bias);
}

OPERATOR(aclnnConvDepthwise2d, In self, In weight, Ints kernel, MaybeIn bias, Ints stride,
         Ints padding, Ints dilation, Out out, int8_t cube_math) {
  out = at::conv2d(cube_operand(self, cube_math), cube_operand(weight, cube_math), upcast(bias),
                   stride, padding, dilation,
                   /*groups=*/self.size(1));
}

OPERATOR(aclnnConvTbc, In self, In weight, In bias, int64_t padding, Out out, int8_t cube_math) {
  out = at::conv_tbc(cube_operand(self, cube_math), cube_operand(weight, cube_math), upcast(bias),
                     padding);
}

OPERATOR(aclnnConvTbcBackward, In grad, In self, In weight, In bias, int64_t padding,
         int8_t cube_math, Out grad_self, Out grad_weight, Out grad_bias) {
  store(at::conv_tbc_backward(cube_operand(grad, cube_math).contiguous(),
                              cube_operand(self, cube_math).contiguous(),
                              cube_operand(weight, cube_math).contiguous(), upcast(bias), padding),
        grad_self, grad_weight, grad_bias);
}

}  // namespace npuport::ops
