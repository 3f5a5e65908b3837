// Joins the results of attention over parts of the keys, as ring attention does.
#include "emulator/ops/fused/attention.h"

namespace npuport::ops {

OPERATOR(aclnnRingAttentionUpdateV2, In first, In first_max, In first_sum, In second, In second_max,
         In second_sum, MaybeIn ends, Text layout, Text statistics_layout, Out out, Out row_max,
         Out row_sum) {
  const bool packed = layout == "TND";
  if (packed && statistics_layout != "TND") not_emulated("with statistics that lie head by head");
  const at::Tensor largest = at::maximum(first_max, second_max);
  const at::Tensor first_share = first_sum * (first_max - largest).exp_();
  const at::Tensor second_share = second_sum * (second_max - largest).exp_();
  const at::Tensor total = first_share + second_share;
  const int64_t heads = total.size(1);
  const auto weighted = [&](In part, In share) {
    const at::Tensor weight = (share / total).narrow(-1, 0, 1);
    return by_head(part, layout, heads) * (packed ? by_head(weight, layout, heads) : weight);
  };
  Output{by_head(out, layout, heads)}.store(weighted(first, first_share) +
                                            weighted(second, second_share));
  row_max = largest;
  row_sum = total;
}

/// An infinite `log_sums` marks a row that saw no key.
OPERATOR(aclnnAttentionUpdate, InList log_sums, InList parts, int64_t wants_log_sum, Out out,
         MaybeOut log_sum) {
  const at::Tensor all = at::stack(log_sums).nan_to_num(NAN, -INFINITY, -INFINITY);
  out = (at::stack(parts) * at::_safe_softmax(all, 0).unsqueeze(-1)).sum(0);
  log_sum = at::logsumexp(all, 0);
}

}  // namespace npuport::ops
