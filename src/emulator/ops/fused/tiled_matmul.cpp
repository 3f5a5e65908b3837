// Products with a weight in FRACTAL_NZ, which the core has untiled.
#include "emulator/ops/operator.h"

namespace npuport::ops {

OPERATOR(aclnnMatmulWeightNz, In left, In right, Out out, int8_t cube_math) {
  out = at::matmul(upcast(left), upcast(right));
}

OPERATOR(aclnnBatchMatMulWeightNz, In left, In right, Out out, int8_t cube_math) {
  out = at::matmul(upcast(left), upcast(right));
}

OPERATOR(aclnnAddmmWeightNz, In self, In left, In right, Scalar beta, Scalar alpha, Out out,
         int8_t cube_math) {
  out = at::addmm(upcast(self), upcast(left), upcast(right), beta, alpha);
}

}  // namespace npuport::ops
