// Average and maximum pooling.
#include "emulator/ops/aten/slices.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

std::optional<int64_t> divisor(int64_t given) {
  return given == 0 ? std::nullopt : std::optional(given);
}

/// Undefined if the mask has no room for them.
at::Tensor indices_in(In mask, Ints shape) {
  const int64_t bytes = c10::multiply_integers(shape) * 4;
  if (bytes == 0 || mask.element_size() != 1 || !mask.is_contiguous() || mask.numel() < bytes) {
    return {};
  }
  return mask.view(-1).narrow(0, 0, bytes).view(at::kInt).view(shape);
}

}  // namespace

OPERATOR(aclnnAvgPool2d, In self, Ints kernel, Ints stride, Ints padding, bool ceil_mode,
         bool count_padding, int64_t override, int8_t cube_math, Out out) {
  out = at::avg_pool2d(self, kernel, stride, padding, ceil_mode, count_padding, divisor(override));
}
OPERATOR(aclnnAvgPool2dBackward, In grad, Moved self, Ints kernel, Ints stride, Ints padding,
         bool ceil_mode, bool count_padding, int64_t override, int8_t cube_math, Out out) {
  out = at::avg_pool2d_backward(upcast(grad), upcast(self), kernel, stride, padding, ceil_mode,
                                count_padding, divisor(override));
}
OPERATOR(aclnnAvgPool3d, In self, Ints kernel, Ints stride, Ints padding, bool ceil_mode,
         bool count_padding, int64_t override, Out out) {
  out = at::avg_pool3d(upcast(self), kernel, stride, padding, ceil_mode, count_padding,
                       divisor(override));
}
OPERATOR(aclnnAvgPool3dBackward, In grad, Moved self, Ints kernel, Ints stride, Ints padding,
         bool ceil_mode, bool count_padding, int64_t override, Out out) {
  out = at::avg_pool3d_backward(upcast(grad), upcast(self), kernel, stride, padding, ceil_mode,
                                count_padding, divisor(override));
}

OPERATOR(aclnnAdaptiveAvgPool2d, In self, Ints size, Out out) {
  out = at::_adaptive_avg_pool2d(upcast(self), size);
}
OPERATOR(aclnnAdaptiveAvgPool2dBackward, In grad, Moved self, Out out) {
  out = at::_adaptive_avg_pool2d_backward(upcast(grad), upcast(self));
}
OPERATOR(aclnnAdaptiveAvgPool3d, In self, Ints size, Out out) {
  out = at::_adaptive_avg_pool3d(upcast(self), size);
}
OPERATOR(aclnnAdaptiveAvgPool3dBackward, In grad, Moved self, Out out) {
  out = at::_adaptive_avg_pool3d_backward(upcast(grad), upcast(self));
}

OPERATOR(aclnnMaxPool2dWithIndices, In self, Ints kernel, Ints stride, Ints padding, Ints dilation,
         bool ceil_mode, Out out, Out indices) {
  store(at::max_pool2d_with_indices(self, kernel, stride, padding, dilation, ceil_mode), out,
        indices);
}
OPERATOR(aclnnMaxPool2dWithIndicesBackward, In grad, Moved self, In indices, Ints kernel,
         Ints stride, Ints padding, Ints dilation, bool ceil_mode, Out out) {
  out = at::max_pool2d_with_indices_backward(upcast(grad), upcast(self), kernel, stride, padding,
                                             dilation, ceil_mode, indices.to(at::kLong));
}
OPERATOR(aclnnMaxPool3dWithArgmax, In self, Ints kernel, Ints stride, Ints padding, Ints dilation,
         bool ceil_mode, Out out, Out indices) {
  store(at::max_pool3d_with_indices(self, kernel, stride, padding, dilation, ceil_mode), out,
        indices);
}
OPERATOR(aclnnMaxPool3dWithArgmaxBackward, In grad, Moved self, In indices, Ints kernel,
         Ints stride, Ints padding, Ints dilation, bool ceil_mode, Out out) {
  out = at::max_pool3d_with_indices_backward(upcast(grad), upcast(self), kernel, stride, padding,
                                             dilation, ceil_mode, indices.to(at::kLong));
}

// In place of indices, these two pass a mask of bytes whose layout is private to the chip. We keep
// int32 indices at its start. It has no room for them if the window has one element.

OPERATOR(aclnnMaxPool2dWithMask, In self, Ints kernel, Ints stride, Ints padding, Ints dilation,
         bool ceil_mode, Out out, Out mask) {
  mask.zero_();
  const at::Tensor kept = indices_in(mask, out.sizes());
  for (const Slice& some : in_slices(self, out)) {
    const auto [maxima, indices] =
        at::max_pool2d_with_indices(some.of(self), kernel, stride, padding, dilation, ceil_mode);
    some.of(out).store(maxima);
    if (kept.defined()) some.of(kept).store(indices);
  }
}

OPERATOR(aclnnMaxPool2dWithMaskBackward, In grad, In self, Moved mask, Ints kernel, Ints stride,
         Ints padding, Ints dilation, bool ceil_mode, Out out) {
  const at::Tensor input = upcast(self);
  at::Tensor indices = indices_in(mask, grad.sizes());
  // ATen does not check them.
  if (!indices.defined() || indices.min().item<int64_t>() < 0 ||
      indices.max().item<int64_t>() >= self.size(-2) * self.size(-1)) {
    indices = std::get<1>(
        at::max_pool2d_with_indices(input, kernel, stride, padding, dilation, ceil_mode));
  }
  at::Tensor result = out.can_take_result_of(input) && input.is_contiguous()
                          ? at::Tensor(out)
                          : at::empty(input.sizes(), input.options());
  at::max_pool2d_with_indices_backward_out(result, upcast(grad), input, kernel, stride, padding,
                                           dilation, ceil_mode, indices.to(at::kLong));
  if (!result.is_same(out)) out = result;
}

OPERATOR(aclnnAdaptiveMaxPool2d, In self, Ints size, Out out, Out indices) {
  store(at::adaptive_max_pool2d(self, size), out, indices);
}
OPERATOR(aclnnAdaptiveMaxPool2dBackward, In grad, Moved self, In indices, Out out) {
  out = at::adaptive_max_pool2d_backward(upcast(grad), upcast(self), indices.to(at::kLong));
}
OPERATOR(aclnnAdaptiveMaxPool3d, In self, Ints size, Out out, Out indices) {
  store(at::adaptive_max_pool3d(self, size), out, indices);
}
OPERATOR(aclnnAdaptiveMaxPool3dBackward, In grad, Moved self, In indices, Out out) {
  out = at::adaptive_max_pool3d_backward(upcast(grad), upcast(self), indices.to(at::kLong));
}

OPERATOR(aclnnMaxUnpool2d, In self, In indices, Ints size, Out out) {
  out = at::max_unpool2d(self, indices.to(at::kLong), size);
}
OPERATOR(aclnnMaxUnpool3d, In self, In indices, Ints size, Ints stride, Ints padding, Out out) {
  out = at::max_unpool3d(self, indices.to(at::kLong), size, stride, padding);
}

}  // namespace npuport::ops
