// Products with a weight in FRACTAL_NZ, which the core has untiled.
#include "emulator/ops/aten/cube.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {

OPERATOR(aclnnMatmulWeightNz, In left, In right, Out out, int8_t cube_math) {
  out = at::matmul(cube_operand(left, cube_math), cube_operand(right, cube_math));
}

OPERATOR(aclnnBatchMatMulWeightNz, In left, In right, Out out, int8_t cube_math) {
  out = at::matmul(cube_operand(left, cube_math), cube_operand(right, cube_math));
}

OPERATOR(aclnnAddmmWeightNz, In self, In left, In right, Scalar beta, Scalar alpha, Out out,
         int8_t cube_math) {
  out = at::addmm(upcast(self), cube_operand(left, cube_math), cube_operand(right, cube_math), beta,
                  alpha);
}

}  // namespace npuport::ops
