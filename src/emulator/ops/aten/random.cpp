// Random fills, sampling and dropout.
#include "emulator/ops/aten/random.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/PhiloxRNGEngine.h>

#include "emulator/ops/aclop/node.h"

namespace npuport::ops {

at::Generator generator(uint64_t seed, uint64_t offset) {
  // Seeding the Mersenne twister would keep only 32 bits of the pair, so fill its whole state.
  at::Philox4_32 source(seed, /*subsequence=*/offset);
  at::mt19937 engine;
  auto data = engine.data();
  for (uint32_t& word : data.state_) word = source();
  engine.set_data(data);
  at::Generator result = at::detail::createCPUGenerator();
  result.get<at::CPUGeneratorImpl>()->set_engine(engine);
  return result;
}

at::Generator generator(In seed, In offset, uint64_t offset_in_graph) {
  return generator(seed.item<int64_t>(), offset.item<int64_t>() + offset_in_graph);
}

// Fills

OPERATOR(aclnnInplaceUniform, Out self, double from, double to, uint64_t seed, uint64_t offset) {
  self.uniform_(from, to, generator(seed, offset));
}
OPERATOR(aclnnInplaceUniformTensor, Out self, double from, double to, In seed, In offset,
         uint64_t in_graph) {
  self.uniform_(from, to, generator(seed, offset, in_graph));
}
OPERATOR(aclnnInplaceNormal, Out self, float mean, float deviation, uint64_t seed,
         uint64_t offset) {
  self.normal_(mean, deviation, generator(seed, offset));
}
OPERATOR(aclnnInplaceNormalTensor, Out self, float mean, float deviation, In seed, In offset,
         uint64_t in_graph) {
  self.normal_(mean, deviation, generator(seed, offset, in_graph));
}
OPERATOR(aclnnInplaceRandom, Out self, int64_t from, int64_t to, uint64_t seed, uint64_t offset) {
  self.random_(from, to, generator(seed, offset));
}
OPERATOR(aclnnInplaceRandomTensor, Out self, int64_t from, int64_t to, In seed, In offset,
         uint64_t in_graph) {
  self.random_(from, to, generator(seed, offset, in_graph));
}
OPERATOR(aclnnInplaceRandomWithoutFromTo, Out self, uint64_t seed, uint64_t offset) {
  self.random_(generator(seed, offset));
}
OPERATOR(aclnnInplaceRandomWithoutFromToTensor, Out self, In seed, In offset, uint64_t in_graph) {
  self.random_(generator(seed, offset, in_graph));
}
OPERATOR(aclnnInplaceBernoulli, Out self, Scalar p, uint64_t seed, uint64_t offset) {
  self.bernoulli_(p.toDouble(), generator(seed, offset));
}
OPERATOR(aclnnInplaceBernoulliTensor, Out self, In p, uint64_t seed, uint64_t offset) {
  self.bernoulli_(p, generator(seed, offset));
}
OPERATOR(aclnnSimThreadExponential, Out self, int64_t count, double rate, uint64_t seed,
         uint64_t offset) {
  self.exponential_(rate, generator(seed, offset));
}
OPERATOR(aclnnStatelessExponentialTensor, Out self, In seed, In offset, uint64_t in_graph,
         double rate) {
  self.exponential_(rate, generator(seed, offset, in_graph));
}

OPERATOR(aclnnNormalFloatFloat, float mean, float deviation, uint64_t seed, uint64_t offset,
         Out out) {
  out.normal_(mean, deviation, generator(seed, offset));
}
OPERATOR(aclnnNormalFloatTensor, float mean, In deviation, uint64_t seed, uint64_t offset,
         Out out) {
  out = at::normal(mean, deviation, generator(seed, offset));
}
OPERATOR(aclnnNormalTensorFloat, In mean, float deviation, uint64_t seed, uint64_t offset,
         Out out) {
  out = at::normal(mean, deviation, generator(seed, offset));
}
OPERATOR(aclnnNormalTensorTensor, In mean, In deviation, uint64_t seed, uint64_t offset, Out out) {
  out = at::normal(mean, deviation, generator(seed, offset));
}

// Sampling

OPERATOR(aclnnRandperm, int64_t n, uint64_t seed, uint64_t offset, Out out) {
  out = at::randperm(n, generator(seed, offset));
}
OPERATOR(aclnnMultinomial, In self, int64_t samples, bool replacement, uint64_t seed,
         uint64_t offset, Out out) {
  out = at::multinomial(upcast(self), samples, replacement, generator(seed, offset));
}
OPERATOR(aclnnMultinomialTensor, In self, int64_t samples, bool replacement, In seed, In offset,
         uint64_t in_graph, Out out) {
  out = at::multinomial(upcast(self), samples, replacement, generator(seed, offset, in_graph));
}

namespace {

at::Tensor rrelu(In self, const Output& noise, Scalar lower, Scalar upper, bool training,
                 const at::Generator& source) {
  const at::Tensor input = upcast(self).contiguous();
  at::Tensor slopes = at::empty_like(input);
  at::Tensor result = at::rrelu_with_noise(input, slopes, lower, upper, training, source);
  if (training) noise.store(slopes);
  return result;
}

}  // namespace

OPERATOR(aclnnRReluWithNoise, In self, Out noise, Scalar lower, Scalar upper, bool training,
         uint64_t seed, uint64_t offset, Out out) {
  out = rrelu(self, noise, lower, upper, training, generator(seed, offset));
}
OPERATOR(aclnnInplaceRReluWithNoise, InOut self, Out noise, Scalar lower, Scalar upper,
         bool training, uint64_t seed, uint64_t offset) {
  self = rrelu(self, noise, lower, upper, training, generator(seed, offset));
}

// Dropout. `p` is the chance of being dropped.

at::Tensor kept_elements(In mask, Ints shape) {
  static const at::Tensor kBitsOfByte =
      ((at::arange(256).unsqueeze(1).bitwise_right_shift(at::arange(8))) & 1).to(at::kBool);
  const int64_t count = c10::multiply_integers(shape);
  require(mask.numel() * 8 >= count, "a mask of ", mask.numel(), " bytes is too short for ", shape);
  const at::Tensor bytes = mask.reshape(-1).narrow(0, 0, (count + 7) / 8).to(at::kInt);
  // Eight flags are moved as one integer.
  const at::Tensor flags = kBitsOfByte.view(at::kLong).view(-1).index_select(0, bytes);
  return flags.view(at::kBool).narrow(0, 0, count).view(shape);
}

namespace {

void draw_mask(double p, const at::Generator& source, const Output& mask) {
  require(p >= 0 && p <= 1, "the probability is ", p, ", which is not between 0 and 1");
  const at::Tensor flags = at::empty(mask.numel() * 8, at::kByte).bernoulli_(1 - p, source);
  // The product gathers the lowest bit of each of eight bytes in the highest byte.
  const at::Tensor gathered = flags.view(at::kLong).mul_(0x0102040810204080);
  mask.store_reshaped(gathered.view(at::kByte).view({mask.numel(), 8}).select(1, 7));
}

void apply_mask(In self, In mask, double p, Output& out) {
  at::mul_out(out, self, kept_elements(mask, self.sizes())).mul_(p == 1 ? 0 : 1 / (1 - p));
}

}  // namespace

OPERATOR(aclnnDropoutGenMask, Ints shape, double p, uint64_t seed, uint64_t offset, Out mask) {
  draw_mask(p, generator(seed, offset), mask);
}
OPERATOR(aclnnDropoutGenMaskV2, Ints shape, double p, uint64_t seed, uint64_t offset,
         DataType p_dtype, Out mask) {
  draw_mask(p, generator(seed, offset), mask);
}
OPERATOR(aclnnDropoutGenMaskV2Tensor, Ints shape, double p, In seed, In offset, uint64_t in_graph,
         DataType p_dtype, Out mask) {
  draw_mask(p, generator(seed, offset, in_graph), mask);
}
OPERATOR(aclnnDropoutDoMask, In self, In mask, double p, Out out) {
  apply_mask(self, mask, p, out);
}
OPERATOR(aclnnMaskedScale, In self, In mask, double scale, Out out) {
  out = upcast(self) * mask * scale;
}

OPERATOR(aclnnDropoutV3, In self, MaybeIn noise_shape, double p, uint64_t seed, uint64_t offset,
         Out out, Out mask) {
  if (noise_shape) not_emulated("with a noise shape");
  draw_mask(p, generator(seed, offset), mask);
  apply_mask(self, mask, p, out);
}

OPERATOR(aclnnDropoutV3Tensor, In self, MaybeIn noise_shape, double p, In seed, In offset,
         uint64_t in_graph, Out out, Out mask) {
  if (noise_shape) not_emulated("with a noise shape");
  draw_mask(p, generator(seed, offset, in_graph), mask);
  apply_mask(self, mask, p, out);
}

OPERATOR(aclnnDropoutV3Grad, In grad, In mask, double scale, Out out) {
  at::mul_out(out, grad, kept_elements(mask, grad.sizes())).mul_(scale);
}

// The aclop operators. A seed and an offset are each the last element of an input.

namespace {

at::Generator generator_of(const aclop::Node& op, size_t seed, size_t offset) {
  return generator(op.ints(seed).back(), op.ints(offset).back());
}

at::Tensor empty_draws(aclop::Node& op) {
  return at::empty(op.output_sizes(), scalar_type(static_cast<DataType>(op.integer("dtype"))));
}

}  // namespace

ACLOP(StatelessRandomUniformV2) { op.give(empty_draws(op).uniform_(0, 1, generator_of(op, 1, 2))); }
ACLOP(StatelessRandomNormalV2) { op.give(empty_draws(op).normal_(0, 1, generator_of(op, 1, 2))); }
ACLOP(StatelessBernoulli) { op.give(empty_draws(op).bernoulli_(op[1], generator_of(op, 2, 3))); }
ACLOP(StatelessRandperm) {
  op.implied({"layout", "dtype"});
  op.give(at::randperm(op.ints(0).at(0), generator_of(op, 1, 2)));
}
ACLOP(MultinomialWithReplacement) {
  op.give(at::multinomial(upcast(op[0]), op.integer("numsamples"), op.flag("replacement"),
                          generator_of(op, 1, 2)));
}

/// These two take the chance of being kept.
ACLOP(StatelessDropOutGenMask) {
  const Output mask{at::empty(op.output_sizes(), at::kByte)};
  draw_mask(1 - op[1].item<double>(), generator_of(op, 3, 4), mask);
  op.give(mask);
}
ACLOP(DropOutDoMask) {
  const auto kept = op[2].item<double>();
  op.give(upcast(op[0]) * kept_elements(op[1], op[0].sizes()) * (kept == 0 ? 0 : 1 / kept));
}

}  // namespace npuport::ops
