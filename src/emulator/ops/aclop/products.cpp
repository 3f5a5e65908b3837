// Products of matrices, and distances between their rows.
#include "emulator/ops/aclop/node.h"
#include "emulator/ops/aten/cube.h"

namespace npuport::ops::aclop {
namespace {

void multiply(Node& op, const char* flips_left, const char* flips_right) {
  const at::Tensor left = cube_operand(op[0]), right = cube_operand(op[1]);
  const at::Tensor product =
      at::matmul(op.flag(flips_left) ? left.mT() : left, op.flag(flips_right) ? right.mT() : right);
  op.give(op[2].defined() ? product + op[2] : product);
}

}  // namespace

ACLOP(MatMul) { multiply(op, "transpose_x1", "transpose_x2"); }
ACLOP(MatMulV2) { multiply(op, "transpose_x1", "transpose_x2"); }
ACLOP(BatchMatMul) { multiply(op, "adj_x1", "adj_x2"); }
ACLOP(Dot) { op.give(at::dot(upcast(op[0]), upcast(op[1]))); }

/// All four inputs come broadcast to [..., rows, other rows, features]. A `p` of -1 is infinity.
ACLOP(CdistGrad) {
  const double p = op.real("p");
  const at::Tensor difference = upcast(op[1]) - upcast(op[2]), distance = upcast(op[3]);
  // As in op-plugin's test, the largest differences are those that reach the rounded distance.
  const at::Tensor share = p < 0 ? difference.abs().ge(distance)
                                 : (difference.abs() / distance).pow(p - 1).nan_to_num(0, 0, 0);
  op.give((op[0] * difference.sign() * share * (p == 0 ? 0 : 1))
              .sum(-2)
              .sum_to_size(op.output_sizes()));
}

}  // namespace npuport::ops::aclop
