// Reductions and scans. No dimensions means all of them.
#include "emulator/ops/operator.h"

namespace npuport::ops {

namespace {

at::OptionalIntArrayRef or_all(Ints dims) {
  return dims.empty() ? at::OptionalIntArrayRef() : dims;
}

/// An output of one element may have any rank.
void store_reduced(const Output& out, In result) {
  result.numel() == 1 ? out.store_reshaped(result) : out.store(result);
}

/// The chip takes a `p` of 0 too, whose norm counts the elements that are not zero.
at::Tensor renormed(In self, Scalar p, int64_t dim, Scalar max_norm) {
  if (!p.equal(0) || self.dim() < 2) return at::renorm(self, p, dim, max_norm);
  const at::Tensor slices = upcast(self).movedim(dim, -1);
  const at::Tensor counts = slices.ne(0).flatten(0, -2).sum(0);
  return (slices * at::where(counts > max_norm, max_norm / (counts + 1e-7), 1)).movedim(-1, dim);
}

}  // namespace

OPERATOR(aclnnReduceSum, In self, Ints dims, bool keepdim, Dtype dtype, Out out) {
  store_reduced(out, at::sum(self, dims, keepdim, dtype));
}
OPERATOR(aclnnReduceNansum, In self, Ints dims, bool keepdim, Dtype dtype, Out out) {
  store_reduced(out, at::nansum(self, dims, keepdim, dtype));
}
OPERATOR(aclnnMean, In self, Ints dims, bool keepdim, Dtype dtype, Out out) {
  out = at::mean(self, dims, keepdim, dtype);
}
OPERATOR(aclnnProd, In self, Dtype dtype, Out out) { out = at::prod(upcast(self.to(dtype))); }
OPERATOR(aclnnProdDim, In self, int64_t dim, bool keepdim, Dtype dtype, Out out) {
  store_reduced(out, at::prod(upcast(self.to(dtype)), dim, keepdim));
}
OPERATOR(aclnnLogSumExp, In self, Ints dims, bool keepdim, Out out) {
  out = dims.empty() && !keepdim ? at::logsumexp(upcast(self).flatten(), 0)
                                 : at::logsumexp(upcast(self), dims, keepdim);
}
OPERATOR(aclnnTrace, In self, Out out) { out = at::trace(upcast(self)); }
OPERATOR(aclnnAll, In self, Ints dims, bool keepdim, Out out) {
  out = at::all(self, or_all(dims), keepdim);
}
OPERATOR(aclnnAny, In self, Ints dims, bool keepdim, Out out) {
  store_reduced(out, at::any(self, or_all(dims), keepdim));
}

// Extremes

OPERATOR(aclnnMax, In self, Out out) { out.store_reshaped(at::max(self)); }
OPERATOR(aclnnMin, In self, Out out) { out.store_reshaped(at::min(self)); }
OPERATOR(aclnnMaxDim, In self, int64_t dim, bool keepdim, Out values, Out indices) {
  store(at::max(self, dim, keepdim), values, indices);
}
OPERATOR(aclnnMinDim, In self, int64_t dim, bool keepdim, Out values, Out indices) {
  store(at::min(self, dim, keepdim), values, indices);
}
OPERATOR(aclnnArgMax, In self, int64_t dim, bool keepdim, Out out) {
  out = at::argmax(self, dim, keepdim);
}
OPERATOR(aclnnArgMin, In self, int64_t dim, bool keepdim, Out out) {
  out = at::argmin(self, dim, keepdim);
}
OPERATOR(aclnnAmax, In self, Ints dims, bool keepdim, Out out) {
  out = at::amax(self, dims, keepdim);
}
OPERATOR(aclnnAmin, In self, Ints dims, bool keepdim, Out out) {
  out = at::amin(self, dims, keepdim);
}
OPERATOR(aclnnAminmaxAll, In self, Out min, Out max) { store(at::aminmax(self), min, max); }
OPERATOR(aclnnAminmaxDim, In self, int64_t dim, bool keepdim, Out min, Out max) {
  store(at::aminmax(self, dim, keepdim), min, max);
}

OPERATOR(aclnnAminmax, In self, Ints dims, bool keepdim, Out min, Out max) {
  min = at::amin(self, dims, keepdim);
  max = at::amax(self, dims, keepdim);
}

// Spread and length

OPERATOR(aclnnStd, In self, Ints dims, int64_t correction, bool keepdim, Out out) {
  out = at::std(self, or_all(dims), at::Scalar(correction), keepdim);
}
OPERATOR(aclnnStdMeanCorrection, In self, Ints dims, int64_t correction, bool keepdim,
         Out deviation, Out mean) {
  const auto result = at::std_mean(self, or_all(dims), at::Scalar(correction), keepdim);
  store_reduced(deviation, std::get<0>(result));
  store_reduced(mean, std::get<1>(result));
}
OPERATOR(aclnnVarCorrection, In self, Ints dims, int64_t correction, bool keepdim, Out out) {
  out = at::var(self, or_all(dims), at::Scalar(correction), keepdim);
}
OPERATOR(aclnnVarMean, In self, Ints dims, int64_t correction, bool keepdim, Out variance,
         Out mean) {
  store(at::var_mean(self, or_all(dims), at::Scalar(correction), keepdim), variance, mean);
}

/// Before the 950 it casts any other dtype to float32, and so drops an imaginary part.
OPERATOR(aclnnNorm, In self, Scalar p, Ints dims, bool keepdim, Out out) {
  out = at::linalg_vector_norm(self.to(at::kFloat), p, or_all(dims), keepdim);
}

OPERATOR(aclnnLinalgVectorNorm, In self, Scalar p, Ints dims, bool keepdim, Dtype dtype, Out out) {
  out = at::linalg_vector_norm(self.is_complex() ? self : self.to(dtype), p, or_all(dims), keepdim);
}

OPERATOR(aclnnRenorm, In self, Scalar p, int64_t dim, Scalar max_norm, Out out) {
  out = renormed(self, p, dim, max_norm);
}
OPERATOR(aclnnInplaceRenorm, InOut self, Scalar p, int64_t dim, Scalar max_norm) {
  self = renormed(self, p, dim, max_norm);
}

// Scans

OPERATOR(aclnnCumsum, In self, int64_t dim, Dtype dtype, Out out) {
  out = at::cumsum(self, dim, dtype);
}
OPERATOR(aclnnCumprod, In self, Scalar dim, Dtype dtype, Out out) {
  out = at::cumprod(self, dim.toLong(), dtype);
}
OPERATOR(aclnnCummax, In self, int64_t dim, Out values, Out indices) {
  store(at::cummax(self, dim), values, indices);
}
OPERATOR(aclnnCummin, In self, int64_t dim, Out values, Out indices) {
  store(at::cummin(self, dim), values, indices);
}

}  // namespace npuport::ops
