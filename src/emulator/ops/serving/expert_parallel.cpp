// Sending tokens to the ranks of their experts, and bringing the results back.
//
// A rank's rows are ordered by expert, then by the rank that sent them, then by token. `origins`
// is opaque to callers. Here it starts with two numbers for each row: the sender, and the index of
// the choice among the sender's `experts`.
#include "emulator/ops/fused/quantization.h"
#include "emulator/ops/serving/exchange.h"

namespace npuport::ops {
namespace {

constexpr int64_t kDynamicInt8 = 2;

/// How many experts each rank has.
int64_t experts_per_rank(Group group, int64_t ranks, int64_t rank, int64_t expert_count) {
  require(ranks == group.count && rank == group.own, "this is rank ", group.own, " of ",
          group.count, " in the group, and not ", rank, " of ", ranks);
  require(expert_count > 0 && expert_count % ranks == 0, expert_count,
          " experts cannot be spread evenly over ", ranks, " ranks");
  return expert_count / ranks;
}

void lacks_special_experts(int64_t tensor_ranks, int64_t shared_ranks, int64_t special_experts,
                           MaybeIn elastic) {
  if (tensor_ranks > 1 || shared_ranks > 0 || special_experts > 0 || elastic)
    not_emulated("with a second group, ranks for shared experts, special experts or elastic_info");
}

/// `values`, sent row by row to the ranks that `targets` names. They arrive in the senders' order.
std::vector<at::Tensor> sent_to(Group group, In targets, In values) {
  std::vector<at::Tensor> parts;
  parts.reserve(group.count);
  for (int rank = 0; rank < group.count; ++rank) parts.push_back(values.index({targets.eq(rank)}));
  return exchanged(group, parts);
}

Output first_rows(const Output& out, int64_t count) {
  require(count <= out.size(0), "the rank gets ", count, " rows and has room for ", out.size(0),
          ": where batches differ, global_bs must be the largest one times the ranks");
  return Output{out.narrow(0, 0, count)};
}

}  // namespace

OPERATOR(aclnnMoeDistributeDispatchV4, Moved x, In experts, MaybeIn smoothing, MaybeIn active,
         MaybeIn weights, MaybeIn elastic, Raw timings, Group group, int64_t ranks, int64_t rank,
         int64_t expert_count, Text tensor_group, int64_t tensor_ranks, int64_t tensor_rank,
         int64_t sharding, int64_t shared_experts, int64_t shared_ranks, int64_t quantisation,
         int64_t all_tokens, int64_t count_form, Text algorithm, int64_t zero_experts,
         int64_t copy_experts, int64_t constant_experts, Out routed, MaybeOut routed_scale,
         Out origins, Out counts, Out ends_by_sender, MaybeOut tensor_counts,
         MaybeOut routed_weights) {
  lacks_special_experts(tensor_ranks, shared_ranks, zero_experts + copy_experts + constant_experts,
                        elastic);
  if (x.element_size() != 2 || (quantisation != 0 && quantisation != kDynamicInt8))
    not_emulated("with another quantisation than dynamic int8");
  const int64_t local = experts_per_rank(group, ranks, rank, expert_count);

  at::Tensor choices = at::arange(experts.numel());
  if (active) choices = choices.index({active->view({x.size(0), -1}).expand_as(experts).flatten()});
  const at::Tensor chosen = experts.flatten().index({choices}).to(at::kLong);
  require((chosen.ge(0) & chosen.lt(expert_count)).all().item<bool>(),
          "an expert's number is outside [0, ", expert_count, ")");
  const at::Tensor targets = chosen.floor_divide(local);
  const auto received = [&](In values) { return at::cat(sent_to(group, targets, values)); };

  const at::Tensor labels = received(at::stack({chosen, at::full_like(chosen, rank), choices}, 1));
  const at::Tensor order = labels.select(1, 0).argsort(/*stable=*/true, 0);
  const at::Tensor sorted = labels.index({order}), own_experts = sorted.select(1, 0);
  const at::Tensor rows = received(x.index({choices.floor_divide(experts.size(1))})).index({order});
  const int64_t count = rows.size(0);
  if (weights) {
    const at::Tensor sent = received(weights->flatten().index({choices}));
    first_rows(routed_weights, count).store(sent.index({order}));
  }
  if (quantisation == 0) {
    first_rows(routed, count).store(rows);
  } else {
    quantise_rows(smoothing ? upcast(rows) * smoothing->index({own_experts}) : upcast(rows),
                  first_rows(routed, count), first_rows(routed_scale, count));
  }

  origins.zero_();
  first_rows(origins, 2 * count).store(sorted.narrow(1, 1, 2).flatten());
  const at::Tensor each =
      at::bincount((own_experts - rank * local) * ranks + sorted.select(1, 1), {}, local * ranks);
  ends_by_sender.zero_();
  first_rows(ends_by_sender, local * ranks).store(each.cumsum(0));
  const at::Tensor by_expert = each.view({local, ranks}).sum(1);
  counts = count_form == 0 ? by_expert.cumsum(0) : by_expert;
}

/// A choice that was not sent adds nothing.
OPERATOR(aclnnMoeDistributeCombineV4, Moved routed, In experts, In origins, In ends_by_sender,
         In weights, Raw tensor_counts, MaybeIn active, Raw unused1, Raw unused2, Raw unused3,
         Raw routed_weights, MaybeIn shared, MaybeIn elastic, Raw original, Raw constant1,
         Raw constant2, Raw constant3, Raw timings, Group group, int64_t ranks, int64_t rank,
         int64_t expert_count, Text tensor_group, int64_t tensor_ranks, int64_t tensor_rank,
         int64_t sharding, int64_t shared_experts, int64_t shared_ranks, int64_t all_tokens,
         int64_t out_dtype, int64_t quantisation, int64_t list_type, Text algorithm,
         int64_t zero_experts, int64_t copy_experts, int64_t constant_experts, Out out) {
  lacks_special_experts(tensor_ranks, shared_ranks, zero_experts + copy_experts + constant_experts,
                        elastic);
  if (quantisation != 0) not_emulated("with a quantised transfer");
  const int64_t local = experts_per_rank(group, ranks, rank, expert_count);
  const auto count = ends_by_sender[local * ranks - 1].item<int64_t>();
  const at::Tensor rows = routed.narrow(0, 0, count);
  check_written(rows);
  const at::Tensor origin = origins.narrow(0, 0, 2 * count).view({count, 2}).to(at::kLong);
  const auto returned = [&](In values) {
    return at::cat(sent_to(group, origin.select(1, 0), values));
  };

  const at::Tensor choices = returned(origin.select(1, 1));
  const at::Tensor terms = at::zeros({experts.numel(), routed.size(1)}, at::kFloat)
                               .index_put_({choices}, upcast(returned(rows)));
  const at::Tensor sum = (terms.unflatten(0, experts.sizes()) * weights.unsqueeze(-1)).sum(1);
  out = shared ? sum + shared->view_as(sum) : sum;
}

}  // namespace npuport::ops
