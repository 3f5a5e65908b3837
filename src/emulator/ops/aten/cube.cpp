#include "emulator/ops/aten/cube.h"

#include "chips/traits.h"
#include "emulator/ops/operator.h"
#include "emulator/runtime/findings.h"

namespace npuport::ops {

at::Tensor cube_operand(In operand, int8_t cube_math) {
  constexpr int8_t kUseFloat16 = 2;
  static const bool lacks_float32 = chips::has_trait(runtime::chip(), "no_float32_product");
  const bool rounds =
      cube_math == kUseFloat16 || (lacks_float32 && cube_math == kAllowLowerPrecision);
  if (!rounds || operand.scalar_type() != at::kFloat) return upcast(operand);
  if (lacks_float32) runtime::report("float16-product", {{"chip", runtime::chip().name}});
  return operand.to(at::kHalf).to(at::kFloat);
}

}  // namespace npuport::ops
