// Rounding to a quantised grid and back, as in quantisation-aware training.
#include "emulator/ops/operator.h"

namespace npuport::ops {

OPERATOR(aclnnFakeQuantPerTensorAffineCachemask, In self, In scale, In zero_point, float enabled,
         int64_t min, int64_t max, Out out, Out mask) {
  store(at::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
            self, scale, zero_point, at::scalar_tensor(enabled >= 1, at::kLong), min, max),
        out, mask);
}

OPERATOR(aclnnFakeQuantPerChannelAffineCachemask, In self, In scale, In zero_point, int64_t axis,
         int64_t min, int64_t max, Out out, Out mask) {
  store(at::fake_quantize_per_channel_affine_cachemask(self, upcast(scale), zero_point, axis, min,
                                                       max),
        out, mask);
}

}  // namespace npuport::ops
