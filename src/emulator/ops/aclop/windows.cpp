// Operators that slide a window over an image: convolutions, pooling and resizing.
#include "emulator/ops/aclop/node.h"
#include "emulator/ops/aten/cube.h"

namespace npuport::ops::aclop {
namespace {

void require_channels_first(Node& op) {
  if (!op.text("data_format").starts_with("NC")) op.not_emulated("with the channels last");
}

/// `pads` has both sides of each axis. torch has one number for the two.
at::DimVector leading_pads(Node& op) {
  const Ints both = op.list("pads");
  at::DimVector pads;
  for (size_t i = 0; i < both.size(); i += 2) pads.push_back(both[i]);
  return pads;
}

struct Convolution {
  Ints stride, dilation;
  at::DimVector padding, output_padding;
  int64_t groups;

  explicit Convolution(Node& op, int64_t default_groups = 1)
      : stride(op.list("strides").slice(2)),
        dilation(op.list("dilations").slice(2)),
        padding(leading_pads(op)),
        output_padding(padding.size(), 0),
        groups(op.has("groups") ? op.integer("groups") : default_groups) {
    require_channels_first(op);
    if (op.has("output_padding")) output_padding = op.list("output_padding").slice(2);
  }

  [[nodiscard]] at::Tensor forward(In x, In filter, In bias, bool transposed = false) const {
    return at::convolution(cube_operand(x), cube_operand(filter), upcast(bias), stride, padding,
                           dilation, transposed, output_padding, groups);
  }

  [[nodiscard]] at::Tensor input_gradient(Ints sizes, In filter, In grad) const {
    return std::get<0>(
        backward(grad, at::empty(sizes), cube_operand(filter), {true, false, false}));
  }

  [[nodiscard]] at::Tensor filter_gradient(In x, Ints sizes, In grad) const {
    return std::get<1>(backward(grad, cube_operand(x), at::empty(sizes), {false, true, false}));
  }

 private:
  [[nodiscard]] std::tuple<at::Tensor, at::Tensor, at::Tensor> backward(
      In grad, In x, In filter, std::array<bool, 3> wanted) const {
    return at::convolution_backward(cube_operand(grad), x, filter, std::nullopt, stride, padding,
                                    dilation, false, output_padding, groups, wanted);
  }
};

/// A depthwise filter comes as [1, channels, height, width].
at::DimVector depthwise_sizes(Ints sizes) {
  return {sizes.at(0) * sizes.at(1), 1, sizes.at(2), sizes.at(3)};
}

/// A max pool's lists are [1, height, width, 1].
Ints plane(Node& op, const char* attribute) { return op.list(attribute).slice(1, 2); }

/// The arguments of an average pool, after its tensors.
auto average_window(Node& op) {
  require_channels_first(op);
  if (op.text("padding_mode") != "CALCULATED" || op.flag("global_pooling")) {
    op.not_emulated("with a window that it must work out");
  }
  const int64_t divisor = op.has("divisor_override") ? op.integer("divisor_override") : 0;
  return std::tuple(op.list("ksize").slice(2), op.list("strides").slice(2), leading_pads(op),
                    op.flag("ceil_mode"), !op.flag("exclusive"),
                    divisor != 0 ? std::optional(divisor) : std::nullopt);
}

void require_plain_nearest(Node& op) {
  if (op.flag("align_corners") || op.flag("half_pixel_centers")) {
    op.not_emulated("with aligned corners or centres");
  }
}

}  // namespace

ACLOP(Conv2D) { op.give(Convolution(op).forward(op[0], op[1], op[2])); }
ACLOP(Conv2DTranspose) { op.give(Convolution(op).forward(op[1], op[2], op[3], true)); }
ACLOP(Conv2DBackpropInput) { op.give(Convolution(op).input_gradient(op.ints(0), op[1], op[2])); }
ACLOP(Conv2DBackpropFilter) { op.give(Convolution(op).filter_gradient(op[0], op.ints(1), op[2])); }

ACLOP(Conv3D) { Conv2D_body(op); }
/// torch_npu leaves the output padding to be inferred from the result's sizes.
ACLOP(Conv3DTranspose) {
  Convolution layer(op);
  const auto sizes = op.ints(0);
  for (const size_t i : each(layer.output_padding, layer.stride, layer.dilation)) {
    const auto axis = static_cast<int64_t>(i + 2);
    const int64_t reach =
        (op[1].size(axis) - 1) * layer.stride[i] + (op[2].size(axis) - 1) * layer.dilation[i] + 1;
    layer.output_padding[i] = sizes.at(axis) - reach + 2 * layer.padding.at(i);
  }
  op.give(layer.forward(op[1], op[2], op[3], /*transposed=*/true));
}
ACLOP(Conv3DBackpropInput) { Conv2DBackpropInput_body(op); }
ACLOP(Conv3DBackpropFilter) { Conv2DBackpropFilter_body(op); }

ACLOP(DepthwiseConv2D) {
  const at::Tensor filter = op[1].reshape(depthwise_sizes(op[1].sizes()));
  op.give(Convolution(op, op[0].size(1)).forward(op[0], filter, op[2]));
}
ACLOP(DepthwiseConv2DBackpropInput) {
  const auto sizes = op.ints(0);
  const at::Tensor filter = op[1].reshape(depthwise_sizes(op[1].sizes()));
  op.give(Convolution(op, sizes.at(1)).input_gradient(sizes, filter, op[2]));
}
ACLOP(DepthwiseConv2DBackpropFilter) {
  op.give(
      Convolution(op, op[0].size(1)).filter_gradient(op[0], depthwise_sizes(op.ints(1)), op[2]));
}

// The second output is a mask whose layout is private to the chip. We keep nothing in it, and find
// the maxima again.
ACLOP(MaxPoolWithArgmaxV1) {
  op.give(at::max_pool2d(op[0], plane(op, "ksize"), plane(op, "strides"), plane(op, "pads"),
                         plane(op, "dilation"), op.flag("ceil_mode")),
          at::Tensor());
}
ACLOP(MaxPoolGradWithArgmaxV1) {
  const at::Tensor x = upcast(op[0]);
  const Ints size = plane(op, "ksize"), stride = plane(op, "strides"), padding = plane(op, "pads"),
             dilation = plane(op, "dilations");
  const bool ceil_mode = op.flag("ceil_mode");
  const auto [maxima, places] =
      at::max_pool2d_with_indices(x, size, stride, padding, dilation, ceil_mode);
  op.give(at::max_pool2d_with_indices_backward(upcast(op[1]).reshape(maxima.sizes()), x, size,
                                               stride, padding, dilation, ceil_mode, places));
}

ACLOP(AvgPoolV2) {
  const auto [size, stride, padding, ceil_mode, counts_padding, divisor] = average_window(op);
  op.give(at::avg_pool2d(upcast(op[0]), size, stride, padding, ceil_mode, counts_padding, divisor));
}
ACLOP(AvgPoolV2Grad) {
  const auto [size, stride, padding, ceil_mode, counts_padding, divisor] = average_window(op);
  op.give(at::avg_pool2d_backward(upcast(op[1]), at::empty(op.ints(0)), size, stride, padding,
                                  ceil_mode, counts_padding, divisor));
}
ACLOP(AdaptiveAvgPool2d) {
  op.give(at::_adaptive_avg_pool2d(upcast(op[0]), op.list("output_size")));
}
ACLOP(AdaptiveAvgPool2dGrad) {
  op.give(at::_adaptive_avg_pool2d_backward(upcast(op[0]), at::empty(op.list("orig_input_shape"))));
}

ACLOP(ResizeNearestNeighborV2) {
  require_plain_nearest(op);
  op.give(at::upsample_nearest2d(op[0], op.ints(1)));
}
ACLOP(ResizeNearestNeighborV2Grad) {
  require_plain_nearest(op);
  op.give(
      at::upsample_nearest2d_backward(upcast(op[0]), op[0].sizes().slice(2), op.output_sizes()));
}
ACLOP(ResizeBilinearV2) {
  op.implied({"half_pixel_centers"});
  op.give(at::upsample_bilinear2d(upcast(op[0]), op.ints(1), op.flag("align_corners")));
}
ACLOP(ResizeBilinearV2Grad) {
  op.implied({"half_pixel_centers"});
  op.give(at::upsample_bilinear2d_backward(upcast(op[0]), op[0].sizes().slice(2), op.output_sizes(),
                                           op.flag("align_corners")));
}

}  // namespace npuport::ops::aclop
