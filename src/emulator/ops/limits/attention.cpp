#include "emulator/ops/limits/attention.h"

#include <algorithm>
#include <array>

#include "base/prose.h"
#include "chips/table.h"
#include "emulator/runtime/findings.h"

namespace npuport::ops {
namespace {

/// The chip finds these faults while it plans the work, and so gives another code than for a dtype.
constexpr auto kPlanningFailed = static_cast<runtime::Status>(561103);

void reject_attention_shape(const Call& call, Fields fields) {
  fields.insert({{"operator", call.op->name}, {"chip", runtime::chip().name}, {"code", "EZ9999"}});
  runtime::reject(kPlanningFailed, "refused-shape", fields);
}

/// The size of an axis (B, N, S or D) in a layout such as "BSND", or "BSH" where H is N * D.
std::optional<int64_t> axis_size(char axis, const TensorDescriptor& tensor, std::string_view layout,
                                 int64_t heads) {
  if (tensor.sizes.size() != layout.size() || heads <= 0) return std::nullopt;
  if (axis == 'N') return heads;
  if (const size_t at = layout.find(axis); at != layout.npos) return tensor.sizes[at];
  if (axis == 'D' && layout.ends_with('H')) return tensor.sizes.back() / heads;
  return std::nullopt;
}

void check_mask_shape(const Call& call, const TensorDescriptor& mask,
                      std::span<const at::DimVector> allowed, Fields fields = {}) {
  if (std::ranges::find(allowed, mask.sizes) != allowed.end()) return;
  std::vector<std::string> shapes;
  for (const at::DimVector& shape : allowed) {
    if (auto text = shape_text(shape); std::ranges::find(shapes, text) == shapes.end()) {
      shapes.push_back(std::move(text));
    }
  }
  fields.insert({{"case", "mask"}, {"allowed", shapes}, {"shape", shape_text(mask.sizes)}});
  reject_attention_shape(call, std::move(fields));
}

}  // namespace

std::optional<AttentionLimits> AttentionLimits::of(const Operator& op, const chips::Chip& chip) {
  const chips::Row* row = chips::Table::get("operators/attention").find(op.name, {.chip = chip});
  if (row == nullptr) return std::nullopt;
  AttentionLimits limits;
  for (const std::string_view axis : {"B", "N", "S", "D"}) {
    if (!(*row)[axis].empty()) limits.bounds_.push_back({axis.front(), row->number(axis)});
  }
  limits.query_ = row->number("query");
  limits.key_ = row->number("key");
  limits.mask_ = row->number("mask");
  limits.heads_ = row->number("heads");
  limits.layout_ = row->number("layout");
  limits.sparse_mode_ = row->number("sparse_mode");
  return limits;
}

void AttentionLimits::check(const Call& call) const {
  const TensorDescriptor& query = *call.arguments.at(query_).tensors.front();
  const TensorDescriptor& key = *call.arguments.at(key_).tensors.front();
  const int64_t heads = call.arguments.at(heads_).integer;
  const std::string& layout = call.arguments.at(layout_).text;
  for (const auto& [axis, at_most] : bounds_) {
    if (const auto size = axis_size(axis, query, layout, heads); size > at_most) {
      reject_attention_shape(call, {{"case", "query-axis"},
                                    {"axis", std::string(1, axis)},
                                    {"bound", at_most},
                                    {"size", size.value_or(0)}});
    }
  }

  const auto& mask = call.arguments.at(mask_).tensors.front();
  if (!mask || mask->extent() == 0) return;
  const int64_t sparse_mode = call.arguments.at(sparse_mode_).integer;
  const auto batch = axis_size('B', query, layout, heads);
  const auto queries = axis_size('S', query, layout, heads);
  const auto keys = axis_size('S', key, layout, heads);
  if (sparse_mode >= 2 && sparse_mode <= 4) {
    // The causal and band modes take one fixed triangle, whatever the lengths.
    if (mask->sizes.size() == 4) return;
    const std::array<at::DimVector, 1> triangle{{{2048, 2048}}};
    check_mask_shape(call, *mask, triangle, {{"sparse_mode", sparse_mode}});
  } else if (sparse_mode <= 1 && batch && queries && keys) {
    const std::array<at::DimVector, 4> whole{{{*batch, heads, *queries, *keys},
                                              {*batch, 1, *queries, *keys},
                                              {1, 1, *queries, *keys},
                                              {*queries, *keys}}};
    check_mask_shape(call, *mask, whole);
  }
}

}  // namespace npuport::ops
