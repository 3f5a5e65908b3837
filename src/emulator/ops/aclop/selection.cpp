// Operators that read or write the elements which indices or a mask name.
#include "emulator/ops/aclop/node.h"

namespace npuport::ops::aclop {
namespace {

at::Tensor take_along(In x, In indices, int64_t axis) {
  return x.index_select(axis, indices.flatten().to(at::kLong));
}

/// The input `flags` has a 1 for each axis that is indexed, and the indices start at `first`.
c10::List<std::optional<at::Tensor>> indices_by_axis(const Node& op, size_t flags, size_t first) {
  c10::List<std::optional<at::Tensor>> indices;
  for (const int64_t is_indexed : op.ints(flags)) {
    indices.push_back(is_indexed != 0 ? std::optional(op[first++]) : std::nullopt);
  }
  return indices;
}

}  // namespace

ACLOP(GatherV2) {
  if (op.flag("batch_dims")) op.not_emulated("with batch axes");
  op.give(take_along(op[0], op[1], op.ints(2).at(0)));
}
ACLOP(GatherV2D) { op.give(take_along(op[0], op[1], op.integer("axis"))); }
ACLOP(Gather) {
  op.implied({"validate_indices"});
  op.give(op[0].index({op[1].to(at::kLong)}));
}
ACLOP(GatherElements) { op.give(op[0].gather(op.integer("dim"), op[1].to(at::kLong))); }

ACLOP(ScatterElements) {
  const int64_t axis = op.integer("axis");
  const at::Tensor indices = op[1].to(at::kLong);
  const Text reduction = op.has("reduction") ? op.text("reduction") : "none";
  if (reduction == "none") return op.give(op[0].scatter(axis, indices, op[2]));
  op.give(op[0].scatter_reduce(axis, indices, op[2], reduction == "add" ? "sum" : "prod"));
}
ACLOP(InplaceIndexAdd) {
  op.give(op[0].index_add(op.integer("axis"), op[1].flatten(), op[2], op[3].item()));
}

/// torch_npu makes the two operands on the host: zeros where to fill, and the value there.
ACLOP(IndexFillD) {
  op.implied({"dim"});
  op.give(at::where(op[1].to(at::kBool), op[0], op[2]));
}

ACLOP(Index) { op.give(op[0].index(indices_by_axis(op, 1, 3))); }
ACLOP(IndexPutV2) {
  const auto indices = indices_by_axis(op, 2, 4);
  const at::Tensor replaced = op[0].index(indices);
  const at::Tensor values = op[1].numel() == replaced.numel() ? op[1].reshape_as(replaced) : op[1];
  op.give(op[0].index_put(indices, values, op.flag("accumulate")));
}

ACLOP(EmbeddingDenseGrad) {
  op.give(at::embedding_dense_backward(upcast(op[0]), op[1].to(at::kLong),
                                       op.integer("num_weights"), op.integer("padding_idx"),
                                       op.flag("scale_grad_by_freq")));
}

ACLOP(OneHot) {
  const at::Tensor is_hot = op[0].unsqueeze(-1).eq(at::arange(op.ints(1).at(0)));
  op.give(at::where(is_hot, op[2], op[3]).movedim(-1, op.integer("axis")));
}

ACLOP(NonZero) { op.give_resized(op.flag("transpose") ? op[0].nonzero().t() : op[0].nonzero()); }
ACLOP(MaskedSelect) { op.give_resized(op[0].masked_select(op[1])); }
ACLOP(MaskedScatter) { op.give(op[0].masked_scatter(op[1], op[2])); }

}  // namespace npuport::ops::aclop
