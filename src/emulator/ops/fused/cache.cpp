// Writes to caches and reads from them.
#include "emulator/ops/fused/cache.h"

namespace npuport::ops {
namespace {

/// A paged cache as [blocks, slots, ...]. In the mode PA_NZ it is [blocks, strips, slots, width].
at::Tensor by_slot(In cache, Text mode) {
  require(mode.empty() || mode == "Norm" || mode == "PA_NZ", "there is no cache mode ", mode);
  return mode == "PA_NZ" ? cache.transpose(1, 2) : cache;
}

}  // namespace

void write_slots(In cache, In slots, In rows) {
  at::DimVector shape(cache.sizes().slice(1));
  shape[0] = slots.numel();
  require(c10::multiply_integers(shape) == rows.numel(), slots.numel(), " slots of the shape ",
          cache.sizes().slice(2), " cannot take rows of the shape ", rows.sizes());
  const at::Tensor wanted = slots.flatten() >= 0;
  const at::Tensor used = slots.flatten().index({wanted}).to(at::kLong);
  at::Tensor(cache).index_put_({at::floor_divide(used, cache.size(1)), used % cache.size(1)},
                               rows.reshape(shape).index({wanted}).to(cache.dtype()));
}

void write_from(In cache, In starts, In updates, int64_t axis) {
  axis = at::maybe_wrap_dim(axis, cache.dim());
  require(axis > 0, "the axis must not be the batch's");
  const at::Tensor places = starts.dim() == 2 ? starts : starts.reshape({-1, 1});
  require(places.size(0) == updates.size(0), "there are ", places.size(0), " indices for ",
          updates.size(0), " updates");
  const int64_t length = updates.size(axis);
  for (int64_t i = 0; i < places.size(0); ++i) {
    const int64_t batch = places.size(1) == 2 ? places[i][0].item<int64_t>() : i;
    const auto start = places[i][-1].item<int64_t>();
    require(batch >= 0 && start >= 0, "an index is negative");
    Output{cache[batch].narrow(axis - 1, start, length)}.store(updates[i]);
  }
}

OPERATOR(aclnnInplaceScatterUpdate, Out cache, In starts, Moved updates, int64_t axis) {
  write_from(cache, starts, updates, axis);
}

/// An entry of `places` is a start, or a start and a length. `axis` counts the batch's axis too.
OPERATOR(aclnnScatterList, OutList caches, In places, Moved updates, MaybeIn wanted, Text reduce,
         int64_t axis) {
  if (reduce != "update") not_emulated(c10::str("with the reduction ", reduce));
  axis = at::maybe_wrap_dim(axis, updates.dim());
  require(axis > 0, "the axis must not be the batch's");
  for (int64_t i = 0; i < std::ssize(caches); ++i) {
    if (wanted && !(*wanted)[i].item<bool>()) continue;
    const at::Tensor place = places[i].flatten();
    const int64_t length = place.numel() == 2 ? place[1].item<int64_t>() : updates.size(axis);
    Output{caches[i].narrow(axis - 1, place[0].item<int64_t>(), length)}.store(
        updates[i].narrow(axis - 1, 0, length));
  }
}

void write_at(In self, In indices, In updates) {
  const int64_t depth = indices.size(-1);
  require(depth <= self.dim(), "an index has ", depth, " parts for ", self.dim(), " axes");
  const at::Tensor rows = indices.reshape({-1, depth}).to(at::kLong);
  const at::Tensor wanted = (rows >= 0).all(1);
  at::DimVector shape{rows.size(0)};
  shape.append(self.sizes().begin() + depth, self.sizes().end());
  c10::List<std::optional<at::Tensor>> index;
  for (const at::Tensor& part : rows.index({wanted}).unbind(1)) index.push_back(part);
  self.index_put_(index, updates.reshape(shape).index({wanted}));
}

OPERATOR(aclnnScatterNdUpdate, Out self, In indices, Moved updates) {
  write_at(self, indices, updates);
}

OPERATOR(aclnnScatterPaKvCache, Moved key, Out key_cache, In slots, Moved value, Out value_cache,
         Raw compressed_lengths, Raw compressed_offsets, Raw lengths, Text cache_mode,
         Text scatter_mode, Ints strides, Ints offsets) {
  if (compressed_lengths || compressed_offsets || lengths) not_emulated("with compression");
  write_slots(by_slot(key_cache, cache_mode), slots, key);
  write_slots(by_slot(value_cache, cache_mode), slots, value);
}

OPERATOR(aclnnScatterPaCache, Moved key, Out cache, In slots, Raw compressed_lengths,
         Raw compressed_offsets, Raw lengths, Text cache_mode) {
  if (compressed_lengths || compressed_offsets || lengths) not_emulated("with compression");
  write_slots(by_slot(cache, cache_mode), slots, key);
}

/// npu_gather_sparse_index
OPERATOR(aclnnGatherV3, Moved table, int64_t dim, In index, int64_t batch_dims, int64_t mode,
         Out out) {
  if (batch_dims != 0) not_emulated("with batch axes");
  out.store_reshaped(table.index_select(dim, index.flatten()));
}

}  // namespace npuport::ops
