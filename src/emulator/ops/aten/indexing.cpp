// Reading and writing elements by index and by mask.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

/// torch_npu marks a dimension that is taken whole with a tensor of the shape [0] and of the
/// indexed tensor's dtype.
c10::List<std::optional<at::Tensor>> index_list(InList indices, In self) {
  c10::List<std::optional<at::Tensor>> list;
  for (const at::Tensor& index : indices) {
    const bool marker =
        !index.defined() || (index.sizes() == Ints{0} && index.dtype() == self.dtype());
    list.push_back(marker ? std::nullopt : std::optional(index));
  }
  return list;
}

/// Starts an operator that is its in-place form applied to a copy.
at::Tensor& copy_of(Moved self, Output& out) {
  if (self.const_data_ptr() != out.const_data_ptr()) out.store(self);
  return out;
}

std::string_view reduction_name(int64_t reduction) {
  constexpr std::array<std::string_view, 5> kNames{"sum", "prod", "amax", "amin", "mean"};
  require(reduction >= 1 && reduction <= 5, "no reduction has the number ", reduction);
  return kNames[reduction - 1];
}

void scatter(In self, int64_t dim, In index, In source, int64_t reduction,
             bool include_self = true) {
  const at::Tensor positions = index.to(at::kLong);
  if (reduction == 0) {
    self.scatter_(dim, positions, source);
  } else {
    self.scatter_reduce_(dim, positions, source, reduction_name(reduction), include_self);
  }
}

at::Tensor filled_like(In index, Scalar value, In self) {
  return at::full(index.sizes(), value, self.options());
}

}  // namespace

// Reading

OPERATOR(aclnnIndex, Moved self, InList indices, Out out) {
  if (out.numel() > 0) out = at::index(self, index_list(indices, self));
}

OPERATOR(aclnnIndexSelect, Moved self, int64_t dim, In index, Out out) {
  out = at::index_select(self, dim, index);
}
OPERATOR(aclnnGather, Moved self, int64_t dim, In index, Out out) {
  out = at::gather(self, dim, index.to(at::kLong));
}
OPERATOR(aclnnTake, Moved self, In index, Out out) { out = at::take(self, index.to(at::kLong)); }
OPERATOR(aclnnMaskedSelect, Moved self, In mask, DynamicOut out) {
  out = at::masked_select(self, mask.to(at::kBool));
}
OPERATOR(aclnnNonzero, In self, DynamicOut out) { out = at::nonzero(self); }
OPERATOR(aclnnNonzeroV2, In self, DynamicOut out) { out = at::nonzero(self).t(); }
OPERATOR(aclnnSWhere, In condition, Moved self, Moved other, Out out) {
  out = at::where(condition.to(at::kBool), self, other);
}

/// An index outside the classes gives a row of `off`.
OPERATOR(aclnnOneHot, In self, int64_t classes, In on, In off, int64_t axis, Out out) {
  const at::Tensor hot = self.unsqueeze(-1) == at::arange(classes);
  out = at::where(hot, on.reshape({}), off.reshape({})).movedim(-1, axis);
}

// Writing by index

OPERATOR(aclnnIndexPutImpl, Out self, InList indices, Moved values, bool accumulate, bool unsafe) {
  // An empty index of int64 looks like the marker, so with no other index nothing is selected
  // (ops-nn index/index_put_v2/op_api/aclnn_index_put_impl.cpp).
  const auto selects = [](In index) { return index.defined() && index.numel() > 0; };
  if (self.numel() == 0 || values.numel() == 0 || std::ranges::none_of(indices, selects)) return;
  self.index_put_(index_list(indices, self), values, accumulate);
}

OPERATOR(aclnnInplacePut, Out self, In index, Moved source, bool accumulate) {
  self.put_(index.to(at::kLong), source, accumulate);
}
OPERATOR(aclnnIndexAdd, In self, int64_t dim, In index, In source, Scalar alpha, Out out) {
  copy_of({self}, out).index_add_(dim, index, source, alpha);
}
OPERATOR(aclnnIndexAddV2, In self, int64_t dim, In index, In source, Scalar alpha, int64_t mode,
         Out out) {
  copy_of({self}, out).index_add_(dim, index, source, alpha);
}
OPERATOR(aclnnIndexCopy, Moved self, int64_t dim, In index, Moved source, Out out) {
  copy_of(self, out).index_copy_(dim, index.to(at::kLong), source);
}
OPERATOR(aclnnInplaceIndexCopy, Out self, int64_t dim, In index, Moved source) {
  self.index_copy_(dim, index.to(at::kLong), source);
}
OPERATOR(aclnnIndexFill, Moved self, int64_t dim, In index, Scalar value, Out out) {
  copy_of(self, out).index_fill_(dim, index.to(at::kLong), value);
}
OPERATOR(aclnnInplaceIndexFill, Out self, int64_t dim, In index, Scalar value) {
  self.index_fill_(dim, index.to(at::kLong), value);
}
OPERATOR(aclnnIndexFillTensor, Moved self, int64_t dim, Ints index, Scalar value, Out out) {
  copy_of(self, out).index_fill_(dim, at::tensor(index), value);
}
OPERATOR(aclnnInplaceIndexFillTensor, Out self, int64_t dim, Ints index, Scalar value) {
  self.index_fill_(dim, at::tensor(index), value);
}

OPERATOR(aclnnScatter, Moved self, int64_t dim, In index, Moved source, int64_t reduction,
         Out out) {
  scatter(copy_of(self, out), dim, index, source, reduction);
}
OPERATOR(aclnnInplaceScatter, Out self, int64_t dim, In index, Moved source, int64_t reduction) {
  scatter(self, dim, index, source, reduction);
}
OPERATOR(aclnnScatterValue, Moved self, int64_t dim, In index, Scalar value, int64_t reduction,
         Out out) {
  scatter(copy_of(self, out), dim, index, filled_like(index, value, self), reduction);
}
OPERATOR(aclnnInplaceScatterValue, Out self, int64_t dim, In index, Scalar value,
         int64_t reduction) {
  scatter(self, dim, index, filled_like(index, value, self), reduction);
}
OPERATOR(aclnnScatterAdd, In self, int64_t dim, In index, Moved source, Out out) {
  copy_of({self}, out).scatter_add_(dim, index.to(at::kLong), source);
}
OPERATOR(aclnnScatterReduce, Moved self, int64_t dim, In index, Moved source, int64_t reduction,
         bool include_self, Out out) {
  scatter(copy_of(self, out), dim, index, source, reduction, include_self);
}
OPERATOR(aclnnInplaceScatterReduce, Out self, int64_t dim, In index, Moved source,
         int64_t reduction, bool include_self) {
  scatter(self, dim, index, source, reduction, include_self);
}

// Writing by mask

OPERATOR(aclnnInplaceMaskedFillScalar, Out self, In mask, Scalar value) {
  self.masked_fill_(mask.to(at::kBool), value);
}
OPERATOR(aclnnInplaceMaskedFillTensor, Out self, In mask, In value) {
  self.masked_fill_(mask.to(at::kBool), value.item());
}
OPERATOR(aclnnInplaceMaskedScatter, Out self, In mask, Moved source) {
  self.masked_scatter_(mask.to(at::kBool), source);
}

}  // namespace npuport::ops
