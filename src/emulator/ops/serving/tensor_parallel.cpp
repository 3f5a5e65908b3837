// Products joined with an all-reduce, a reduce-scatter or an all-gather. What travels is in the
// result's dtype, so each rank's product is rounded before the sum.
#include "emulator/ops/fused/quantized_matmul.h"
#include "emulator/ops/serving/exchange.h"

namespace npuport::ops {
namespace {

void require_sum(Text reduction) {
  require(reduction == "sum", "the only reduction is sum, and not ", reduction);
}

void store_all_reduced(In product, MaybeIn addend, Group group, Text reduction, const Output& out) {
  require_sum(reduction);
  const at::Tensor own = product.view(out.sizes());
  out.store(upcast(stacked_over(group, (addend ? own + *addend : own).to(out.dtype()))).sum(0));
}

void store_reduce_scattered(In product, Group group, Text reduction, const Output& out) {
  require_sum(reduction);
  require(product.size(0) == out.size(0) * group.count, "world_size is not the ", group.count,
          " ranks of the group");
  const auto parts = product.to(out.dtype()).tensor_split(group.count);
  out.store(upcast(at::stack(exchanged(group, parts))).sum(0));
}

/// The rows of all ranks, which `copy` gets too unless it is empty.
at::Tensor gathered_rows(In x, int64_t operand, Group group, const Output& out,
                         const Output& copy) {
  require(operand == 0, "only the first operand can be gathered");
  require(x.size(0) * group.count == out.size(0), "world_size is not the ", group.count,
          " ranks of the group");
  at::Tensor rows = stacked_over(group, x).flatten(0, 1);
  if (copy.defined() && copy.numel() > 0) copy.store(rows);
  return rows;
}

void lacks_block_scales(In x, MaybeIn scale, MaybeIn out_scale, int64_t group_size) {
  const bool is_float8 = x.is_floating_point() && x.element_size() == 1;
  if (is_float8 || out_scale || group_size != 0 || (scale && scale->dim() > 2))
    not_emulated("with float8, scales by block or a quantised result");
}

}  // namespace

OPERATOR(aclnnMatmulAllReduce, In x, In weight, MaybeIn bias, Group group, Text reduction,
         int64_t turns, int64_t stream_mode, Out out) {
  store_all_reduced(scaled_product(x, weight, bias, {}, {}), {}, group, reduction, out);
}

OPERATOR(aclnnMatmulAllReduceV2, In x, In weight, MaybeIn bias, MaybeIn addend, Group group,
         Text reduction, int64_t turns, int64_t stream_mode, Out out) {
  store_all_reduced(scaled_product(x, weight, bias, {}, {}), addend, group, reduction, out);
}

OPERATOR(aclnnQuantMatmulAllReduce, In x, In weight, MaybeIn bias, MaybeIn addend, In scale,
         Group group, Text reduction, int64_t turns, int64_t stream_mode, Out out) {
  store_all_reduced(scaled_product(x, weight, bias, scale, {}), addend, group, reduction, out);
}

OPERATOR(aclnnQuantMatmulAllReduceV2, In x, In weight, MaybeIn bias, MaybeIn addend, In scale,
         MaybeIn row_scale, Group group, Text reduction, int64_t turns, int64_t stream_mode,
         Out out) {
  store_all_reduced(scaled_product(x.flatten(0, -2), weight, bias, scale, row_scale), addend, group,
                    reduction, out);
}

OPERATOR(aclnnWeightQuantMatmulAllReduce, In x, In weight, MaybeIn bias, In weight_scale,
         MaybeIn weight_offset, MaybeIn addend, Group group, Text reduction, int64_t turns,
         int64_t stream_mode, int64_t group_size, Out out) {
  if (group_size > 0 && weight.size(0) % group_size != 0)
    not_emulated("with a last group that is not full");
  const at::Tensor matrix = dequantised(weight, weight_scale, weight_offset, x.scalar_type());
  store_all_reduced(scaled_product(x, matrix, bias, {}, {}), addend, group, reduction, out);
}

OPERATOR(aclnnMatmulReduceScatter, In x, In weight, MaybeIn bias, Group group, Text reduction,
         int64_t turns, int64_t stream_mode, Out out) {
  store_reduce_scattered(scaled_product(x, weight, bias, {}, {}), group, reduction, out);
}

OPERATOR(aclnnMatmulReduceScatterV2, In x, In weight, MaybeIn bias, MaybeIn row_scale,
         MaybeIn scale, MaybeIn out_scale, int64_t block_size, Group group, Text reduction,
         int64_t turns, int64_t stream_mode, int64_t group_size, Text engine, Out out,
         MaybeOut largest) {
  lacks_block_scales(x, scale, out_scale, group_size);
  store_reduce_scattered(scaled_product(x, weight, bias, scale, row_scale), group, reduction, out);
}

OPERATOR(aclnnAllGatherMatmul, In x, In weight, MaybeIn bias, Group group, int64_t operand,
         int64_t turns, int64_t stream_mode, Out out, MaybeOut gathered) {
  out = scaled_product(gathered_rows(x, operand, group, out, gathered), weight, bias, {}, {});
}

OPERATOR(aclnnAllGatherMatmulV2, In x, In weight, MaybeIn bias, MaybeIn row_scale, MaybeIn scale,
         MaybeIn out_scale, int64_t block_size, Group group, int64_t operand, int64_t turns,
         int64_t stream_mode, int64_t group_size, Text engine, Out out, MaybeOut gathered,
         MaybeOut largest) {
  lacks_block_scales(x, scale, out_scale, group_size);
  const at::Tensor rows = gathered_rows(x, operand, group, out, gathered);
  const auto by_row = row_scale ? std::optional(stacked_over(group, *row_scale)) : std::nullopt;
  out = scaled_product(rows, weight, bias, scale, by_row);
}

}  // namespace npuport::ops
