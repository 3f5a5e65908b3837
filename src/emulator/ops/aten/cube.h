// The precision in which the chip's matrix unit takes its operands.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace npuport::ops {

/// The `cube_math` that lets a chip with no float32 product use float16. The aclop operators have
/// no such argument, and torch_npu compiles them so on those chips.
constexpr int8_t kAllowLowerPrecision = 1;

/// An operand of a product or a convolution, upcast. One of float32 is first rounded to float16,
/// with a finding, where `cube_math` makes the chip do so. HF32 is not emulated: it stays float32.
at::Tensor cube_operand(const at::Tensor& operand, int8_t cube_math = kAllowLowerPrecision);

}  // namespace npuport::ops
