// Interpolation and sampling on a grid.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// torch_npu passes 0 or -1 for a scale that was not given.
std::optional<double> given(double scale) {
  return scale > 0 ? std::optional(scale) : std::nullopt;
}

}  // namespace

// Nearest neighbour

OPERATOR(aclnnUpsampleNearest1d, In self, Ints size, Out out) {
  out = at::upsample_nearest1d(self, size);
}
OPERATOR(aclnnUpsampleNearest2d, In self, Ints size, Out out) {
  out = at::upsample_nearest2d(self, size);
}
OPERATOR(aclnnUpsampleNearest1dV2, In self, Ints size, float scale, Out out) {
  out = at::upsample_nearest1d(self, size, given(scale));
}
OPERATOR(aclnnUpsampleNearest1dBackward, In grad, Ints size, Ints input_size, double scale,
         Out out) {
  out = at::upsample_nearest1d_backward(upcast(grad), size, input_size, given(scale));
}
OPERATOR(aclnnUpsampleNearest2dV2, In self, Ints size, float scale_h, float scale_w, Out out) {
  out = at::upsample_nearest2d(self, size, given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleNearest2dBackward, In grad, Ints size, Ints input_size, double scale_h,
         double scale_w, Out out) {
  out = at::upsample_nearest2d_backward(upcast(grad), size, input_size, given(scale_h),
                                        given(scale_w));
}
OPERATOR(aclnnUpsampleNearest3d, In self, Ints size, double scale_d, double scale_h, double scale_w,
         Out out) {
  out = at::upsample_nearest3d(self, size, given(scale_d), given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleNearest3dBackward, In grad, Ints size, Ints input_size, double scale_d,
         double scale_h, double scale_w, Out out) {
  out = at::upsample_nearest3d_backward(upcast(grad), size, input_size, given(scale_d),
                                        given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleNearestExact1d, In self, Ints size, double scale, Out out) {
  out = at::_upsample_nearest_exact1d(self, size, given(scale));
}
OPERATOR(aclnnUpsampleNearestExact1dBackward, In grad, Ints size, Ints input_size, double scale,
         Out out) {
  out = at::_upsample_nearest_exact1d_backward(upcast(grad), size, input_size, given(scale));
}
OPERATOR(aclnnUpsampleNearestExact2d, In self, Ints size, double scale_h, double scale_w, Out out) {
  out = at::_upsample_nearest_exact2d(self, size, given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleNearestExact2dBackward, In grad, Ints size, Ints input_size, double scale_h,
         double scale_w, Out out) {
  out = at::_upsample_nearest_exact2d_backward(upcast(grad), size, input_size, given(scale_h),
                                               given(scale_w));
}
OPERATOR(aclnnUpsampleNearestExact3d, In self, Ints size, double scale_d, double scale_h,
         double scale_w, Out out) {
  out = at::_upsample_nearest_exact3d(self, size, given(scale_d), given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleNearestExact3dBackward, In grad, Ints size, Ints input_size, double scale_d,
         double scale_h, double scale_w, Out out) {
  out = at::_upsample_nearest_exact3d_backward(upcast(grad), size, input_size, given(scale_d),
                                               given(scale_h), given(scale_w));
}

// Linear and cubic

OPERATOR(aclnnUpsampleLinear1d, In self, Ints size, bool align_corners, double scale, Out out) {
  out = at::upsample_linear1d(upcast(self), size, align_corners, given(scale));
}
OPERATOR(aclnnUpsampleLinear1dBackward, In grad, Ints size, Ints input_size, bool align_corners,
         double scale, Out out) {
  out = at::upsample_linear1d_backward(upcast(grad), size, input_size, align_corners, given(scale));
}
OPERATOR(aclnnUpsampleBilinear2d, In self, Ints size, bool align_corners, double scale_h,
         double scale_w, Out out) {
  out = at::upsample_bilinear2d(upcast(self), size, align_corners, given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBilinear2dBackward, In grad, Ints size, Ints input_size, bool align_corners,
         double scale_h, double scale_w, Out out) {
  out = at::upsample_bilinear2d_backward(upcast(grad), size, input_size, align_corners,
                                         given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBilinear2dBackwardV2, In grad, Ints size, Ints input_size, bool align_corners,
         double scale_h, double scale_w, Out out) {
  out = at::upsample_bilinear2d_backward(upcast(grad), size, input_size, align_corners,
                                         given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBilinear2dAA, In self, Ints size, bool align_corners, double scale_h,
         double scale_w, Out out) {
  out = at::_upsample_bilinear2d_aa(upcast(self), size, align_corners, given(scale_h),
                                    given(scale_w));
}
OPERATOR(aclnnUpsampleBilinear2dAABackward, In grad, Ints size, Ints input_size, bool align_corners,
         double scale_h, double scale_w, Out out) {
  out = at::_upsample_bilinear2d_aa_backward(upcast(grad), size, input_size, align_corners,
                                             given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleTrilinear3d, In self, Ints size, bool align_corners, double scale_d,
         double scale_h, double scale_w, Out out) {
  out = at::upsample_trilinear3d(upcast(self), size, align_corners, given(scale_d), given(scale_h),
                                 given(scale_w));
}
OPERATOR(aclnnUpsampleTrilinear3dBackward, In grad, Ints size, Ints input_size, bool align_corners,
         double scale_d, double scale_h, double scale_w, Out out) {
  out = at::upsample_trilinear3d_backward(upcast(grad), size, input_size, align_corners,
                                          given(scale_d), given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBicubic2d, In self, Ints size, bool align_corners, double scale_h,
         double scale_w, Out out) {
  out = at::upsample_bicubic2d(upcast(self), size, align_corners, given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBicubic2dBackward, In grad, Ints size, Ints input_size, bool align_corners,
         double scale_h, double scale_w, Out out) {
  out = at::upsample_bicubic2d_backward(upcast(grad), size, input_size, align_corners,
                                        given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBicubic2dAA, In self, Ints size, bool align_corners, double scale_h,
         double scale_w, Out out) {
  out =
      at::_upsample_bicubic2d_aa(upcast(self), size, align_corners, given(scale_h), given(scale_w));
}
OPERATOR(aclnnUpsampleBicubic2dAAGrad, In grad, Ints size, Ints input_size, bool align_corners,
         double scale_h, double scale_w, Out out) {
  out = at::_upsample_bicubic2d_aa_backward(upcast(grad), size, input_size, align_corners,
                                            given(scale_h), given(scale_w));
}

// Grids

OPERATOR(aclnnAffineGrid, In theta, Ints size, bool align_corners, Out out) {
  out = at::affine_grid_generator(upcast(theta), size, align_corners);
}
OPERATOR(aclnnGridSampler2D, In self, In grid, int64_t interpolation, int64_t padding,
         bool align_corners, Out out) {
  out = at::grid_sampler_2d(upcast(self), upcast(grid), interpolation, padding, align_corners);
}
OPERATOR(aclnnGridSampler2DBackward, In grad, In self, In grid, int64_t interpolation,
         int64_t padding, bool align_corners, Flags wanted, MaybeOut grad_self,
         MaybeOut grad_grid) {
  store(at::grid_sampler_2d_backward(upcast(grad), upcast(self), upcast(grid), interpolation,
                                     padding, align_corners, {wanted[0], wanted[1]}),
        grad_self, grad_grid);
}
OPERATOR(aclnnGridSampler3D, In self, In grid, int64_t interpolation, int64_t padding,
         bool align_corners, Out out) {
  out = at::grid_sampler_3d(upcast(self), upcast(grid), interpolation, padding, align_corners);
}
OPERATOR(aclnnGridSampler3DBackward, In grad, In self, In grid, int64_t interpolation,
         int64_t padding, bool align_corners, Flags wanted, MaybeOut grad_self,
         MaybeOut grad_grid) {
  store(at::grid_sampler_3d_backward(upcast(grad), upcast(self), upcast(grid), interpolation,
                                     padding, align_corners, {wanted[0], wanted[1]}),
        grad_self, grad_grid);
}

}  // namespace npuport::ops
