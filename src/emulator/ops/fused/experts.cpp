// A mixture of experts: choosing a token's experts, sorting tokens by expert, and putting them
// back.
#include "emulator/ops/fused/experts.h"

#include "emulator/ops/fused/quantization.h"

namespace npuport::ops {
namespace {

/// Of equal scores, the first wins.
std::pair<at::Tensor, at::Tensor> best(In scores, int64_t count) {
  const auto [values, indices] = scores.sort(/*stable=*/true, -1, /*descending=*/true);
  return {values.slice(-1, 0, count), indices.slice(-1, 0, count)};
}

at::Tensor unless_finished(In experts, MaybeIn finished, int64_t none) {
  return finished ? experts.masked_fill(finished->unsqueeze(-1), none) : experts;
}

at::Tensor order_of(In experts) { return experts.flatten().argsort(/*stable=*/true, 0); }

at::Tensor places_of(In order) { return order.to(at::kLong).argsort(); }

/// The rows at these positions. One that lies outside was dropped, and is zero.
at::Tensor rows_at(In rows, In positions) {
  const at::Tensor index = positions.to(at::kLong);
  const at::Tensor padded = at::constant_pad_nd(upcast(rows), {0, 0, 0, 1});
  return padded.index({index.masked_fill(index.lt(0) | index.ge(rows.size(0)), rows.size(0))});
}

void store_first(const Output& out, In rows) {
  const int64_t count = std::min(out.size(0), rows.size(0));
  Output{out.slice(0, 0, count)}.store(rows.slice(0, 0, count));
}

/// What the routing operators do to the rows that they hand on.
enum class Quantisation : int64_t { none = -1, fixed, dynamic };

/// `experts` has the expert of each row, whose own `scale` smooths it if each has one.
void store_routed(In rows, In experts, Quantisation how, MaybeIn scale, MaybeIn offset,
                  const Output& routed, const Output& routed_scale) {
  const Output out{routed.view({-1, rows.size(1)}).narrow(0, 0, rows.size(0))};
  if (how == Quantisation::none) return out.store(rows);
  if (how == Quantisation::fixed) {
    require(scale.has_value(), "a static quantisation needs a scale");
    return store_quantised(offset ? upcast(rows) * *scale + *offset : upcast(rows) * *scale, out);
  }
  if (how != Quantisation::dynamic) not_emulated("with this quantisation");
  at::Tensor values = rows.to(at::kFloat);
  if (scale) values = values * (scale->size(0) == 1 ? *scale : scale->index({experts}));
  quantise_rows(values, out, Output{routed_scale.narrow(0, 0, rows.size(0))});
}

/// The choice that fills each of the experts' slots, or `experts.numel()` for an empty slot.
at::Tensor slots_of(In experts, In order, int64_t expert_count, int64_t capacity) {
  const at::Tensor sorted = experts.index({order});
  const at::Tensor turn = at::arange(order.numel()) - at::searchsorted(sorted, sorted);
  const at::Tensor fits = turn.lt(capacity);
  return at::full({expert_count * capacity}, experts.numel(), order.options())
      .index_put_({(sorted * capacity + turn).index({fits})}, order.index({fits}));
}

}  // namespace

at::Tensor chosen_experts(In merit, int64_t count, int64_t groups, int64_t groups_kept,
                          bool by_best_two) {
  if (groups <= 1) return best(merit, count).second;
  const at::Tensor grouped = merit.unflatten(-1, {groups, -1});
  const at::Tensor of_group = best(grouped, by_best_two ? 2 : 1).first.sum(-1);
  const at::Tensor is_out =
      at::ones_like(of_group, at::kBool).scatter(-1, best(of_group, groups_kept).second, false);
  return best(grouped.masked_fill(is_out.unsqueeze(-1), -INFINITY).flatten(-2), count).second;
}

OPERATOR(aclnnMoeGatingTopKSoftmax, In x, MaybeIn finished, int64_t count, Out weights, Out experts,
         Out rows) {
  const auto [values, indices] = best(upcast(x).softmax(-1).to(x.dtype()), count);
  weights = values;
  experts = unless_finished(indices, finished, x.size(-1));
  rows.store_reshaped(at::arange(rows.numel()).view({count, -1}).t());
}

OPERATOR(aclnnMoeGatingTopKSoftmaxV2, In x, MaybeIn finished, int64_t count, int64_t choose_first,
         bool keeps_softmax, Out weights, Out experts, MaybeOut softmax) {
  const at::Tensor scores = choose_first != 0 ? upcast(x) : upcast(x).softmax(-1);
  const auto [values, indices] = best(scores, count);
  weights = choose_first != 0 ? values.softmax(-1) : values;
  experts = unless_finished(indices, finished, x.size(-1));
  if (keeps_softmax && choose_first == 0) softmax = scores;
}

/// The bias steers the choice, and is no part of the weights.
OPERATOR(aclnnMoeGatingTopK, In x, MaybeIn bias, int64_t count, int64_t groups_kept, int64_t groups,
         int64_t by_best_two, int64_t renormalise, int64_t sigmoid, bool keeps_scores, double scale,
         double eps, Out weights, Out experts, MaybeOut all_scores) {
  if (sigmoid > 1) not_emulated("with this norm_type");
  const at::Tensor scores = sigmoid != 0 ? upcast(x).sigmoid() : upcast(x).softmax(-1);
  const at::Tensor chosen =
      chosen_experts(bias ? scores + *bias : scores, count, groups, groups_kept, by_best_two != 0);
  const at::Tensor values = scores.gather(-1, chosen);
  weights =
      (sigmoid != 0 || renormalise != 0 ? values / (values.sum(-1, true) + eps) : values) * scale;
  experts = chosen;
  if (keeps_scores) all_scores = scores;
}

OPERATOR(aclnnMoeComputeExpertTokens, In sorted_experts, int64_t experts, Out ends) {
  ends = at::searchsorted(sorted_experts.contiguous(),
                          at::arange(experts, sorted_experts.options()), false, /*right=*/true);
}

OPERATOR(aclnnMoeInitRouting, Moved x, In rows, In experts, int64_t active, Out routed, Out places,
         Out sorted_experts) {
  const at::Tensor order = order_of(experts);
  const at::Tensor sources = rows.flatten().index({order});
  store_first(routed, x.index({sources.to(at::kLong) % x.size(0)}));
  places = places_of(sources);
  sorted_experts = experts.flatten().index({order});
}

/// `count_form` is 0 for no counts, 1 for their running sum and 2 for each expert's own.
OPERATOR(aclnnMoeInitRoutingQuantV2, In x, In experts, MaybeIn scale, MaybeIn offset,
         int64_t active, int64_t capacity, int64_t expert_count, int64_t pads, int64_t count_form,
         bool counts_before_capacity, int64_t is_dynamic, Out routed, Out places, MaybeOut counts,
         MaybeOut counts_before, MaybeOut routed_scale) {
  if (pads != 0) not_emulated("with a capacity for each expert");
  const at::Tensor flat = experts.flatten().to(at::kLong), order = order_of(experts);
  const at::Tensor kept = order.slice(0, 0, routed.size(0));
  store_routed(x.index({kept.div(experts.size(-1), "floor")}), flat.index({kept}),
               is_dynamic != 0 ? Quantisation::dynamic : Quantisation::fixed, scale, offset, routed,
               routed_scale);
  places = places_of(order);
  const at::Tensor each = at::bincount(flat, {}, expert_count);
  if (count_form != 0) counts = count_form == 1 ? each.cumsum(0) : each;
}

OPERATOR(aclnnMoeInitRoutingV3, Moved x, In experts, MaybeIn scale, MaybeIn offset, int64_t active,
         int64_t capacity, int64_t expert_count, int64_t pads, int64_t count_form,
         bool counts_tokens, int64_t quantisation, Ints own_experts, int64_t gives_sources,
         Out routed, Out places, MaybeOut counts, MaybeOut routed_scale) {
  const auto how = static_cast<Quantisation>(quantisation);
  if (how != Quantisation::none) check_written(x);
  const int64_t first = own_experts.empty() ? 0 : own_experts[0];
  const int64_t end = own_experts.empty() ? expert_count : own_experts[1];
  const at::Tensor flat = experts.flatten().to(at::kLong);
  const at::Tensor is_own = flat.ge(first) & flat.lt(end);
  const at::Tensor order = order_of(flat.masked_fill(flat.lt(first), INT32_MAX));
  const at::Tensor kept = order.slice(0, 0, is_own.sum().item<int64_t>());
  const auto route = [&](In source, In choices, In own, MaybeIn source_scale) {
    const at::Tensor tokens = choices.div(experts.size(-1), "floor");
    store_routed(source.index({tokens}), own, how, scale, offset, routed, routed_scale);
    if (source_scale && how == Quantisation::none)
      store_first(routed_scale, source_scale->index({tokens}));
  };
  if (pads != 0) {
    // An empty slot takes a token of zeros that follows the last.
    const auto padded = [](In rows) {
      return at::cat({rows, rows.new_zeros(rows.sizes().slice(1)).unsqueeze(0)});
    };
    const at::Tensor slots = slots_of(flat, kept, expert_count, capacity);
    const at::Tensor numbers = at::arange(slots.numel());
    route(padded(x), slots, numbers.floor_divide(capacity),
          scale ? std::optional(padded(*scale)) : std::nullopt);
    places = at::full({flat.numel() + 1}, -1, numbers.options())
                 .index_put_({slots}, numbers)
                 .slice(0, 0, -1);
  } else {
    const at::Tensor taken = kept.slice(0, 0, routed.size(0));
    route(x, taken, flat.index({taken}) - first, scale);
    places = gives_sources != 0 ? order : places_of(order).masked_fill(~is_own, -1);
  }
  if (!counts_tokens) return;

  const at::Tensor each = at::bincount(flat.index({kept}) - first, {}, end - first);
  if (count_form != 2) return counts.store(count_form == 0 && pads == 0 ? each.cumsum(0) : each);
  const at::Tensor used = each.nonzero().flatten();
  counts.zero_();
  store_first(counts, at::stack({used + first, each.index({used})}, 1));
}

/// The modes 0 and 1 list the places by choice and then by token, and 2 and 3 the other way.
/// torch_npu passes nothing for the unused arguments.
OPERATOR(aclnnMoeFinalizeRoutingV4, In routed, In places, MaybeIn skip1, MaybeIn skip2,
         MaybeIn bias, MaybeIn weights, MaybeIn experts, Raw unused1, Raw unused2, Raw unused3,
         Raw unused4, int64_t mode, Ints unused5, Ints unused6, Ints unused7, int64_t choices,
         Out out) {
  const int64_t tokens = out.size(0);
  const at::Tensor by_token = mode < 2 ? places.view({-1, tokens}).t() : places.view({tokens, -1});
  at::Tensor terms = rows_at(routed.flatten(0, -2), by_token);
  if (bias && experts)
    terms += upcast(*bias).index({experts->to(at::kLong)}) * by_token.ge(0).unsqueeze(-1);
  at::Tensor sum = (weights ? terms * weights->unsqueeze(-1) : terms).sum(1);
  for (MaybeIn skip : {skip1, skip2}) {
    if (skip) sum += *skip;
  }
  out = sum;
}

OPERATOR(aclnnMoeTokenPermute, Moved x, In experts, int64_t kept, bool padded, Out routed,
         Out places) {
  if (padded) not_emulated("in padded mode");
  const at::Tensor order = order_of(experts);
  store_first(routed,
              x.index({order.div(experts.numel() / std::max<int64_t>(x.size(0), 1), "floor")}));
  places = places_of(order);
}

OPERATOR(aclnnMoeTokenPermuteGrad, In grad, In places, int64_t choices, bool padded, Out out) {
  if (padded) not_emulated("in padded mode");
  out = rows_at(grad, places.view({-1, choices})).sum(1);
}

OPERATOR(aclnnMoeTokenUnpermute, In routed, In places, MaybeIn weights, bool padded, Ints shape,
         Out out) {
  if (padded) not_emulated("in padded mode");
  out = weights ? (rows_at(routed, places.view(weights->sizes())) * weights->unsqueeze(-1)).sum(1)
                : rows_at(routed, places);
}

OPERATOR(aclnnMoeTokenUnpermuteGrad, MaybeIn routed, In grad, In places, MaybeIn weights,
         bool padded, Ints shape, Out by_routed, MaybeOut by_weights) {
  if (padded) not_emulated("in padded mode");
  const at::Tensor spread = upcast(grad).unsqueeze(1);
  const at::Tensor terms = (weights ? spread * weights->unsqueeze(-1) : spread).flatten(0, 1);
  store_first(by_routed, terms.index({places_of(places)}));
  if (weights && routed)
    by_weights = (rows_at(*routed, places.view(weights->sizes())) * spread).sum(-1);
}

}  // namespace npuport::ops
