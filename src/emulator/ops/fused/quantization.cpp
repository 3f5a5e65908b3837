#include "emulator/ops/fused/quantization.h"

namespace npuport::ops {

at::Tensor rounded_to(In values, Dtype dtype) {
  if (!c10::isIntegralType(dtype, /*includeBool=*/false)) return values;
  const int64_t count = int64_t{1} << (8 * c10::elementSize(dtype));
  const int64_t lowest = c10::isSignedType(dtype) ? -count / 2 : 0;
  return values.round().to(at::kDouble).clamp_(lowest, lowest + count - 1).to(dtype);
}

}  // namespace npuport::ops
