// Random fills, sampling and dropout.
#include "emulator/ops/aten/random.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/PhiloxRNGEngine.h>

#include <bit>
#include <random>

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

/// Where torch raises for integers, the chip draws floats and casts them.
static void draw_normal(const Output& out, float mean, float deviation,
                        const at::Generator& source) {
  if (at::isIntegralType(out.scalar_type(), /*includeBool=*/true)) {
    out.store(at::empty(out.sizes(), at::kFloat).normal_(mean, deviation, source));
  } else {
    out.normal_(mean, deviation, source);
  }
}

OPERATOR(aclnnInplaceUniform, Out self, double from, double to, uint64_t seed, uint64_t offset) {
  self.uniform_(from, to, generator(seed, offset));
}
OPERATOR(aclnnInplaceUniformTensor, Out self, double from, double to, In seed, In offset,
         uint64_t in_graph) {
  self.uniform_(from, to, generator(seed, offset, in_graph));
}
OPERATOR(aclnnInplaceNormal, Out self, float mean, float deviation, uint64_t seed,
         uint64_t offset) {
  draw_normal(self, mean, deviation, generator(seed, offset));
}
OPERATOR(aclnnInplaceNormalTensor, Out self, float mean, float deviation, In seed, In offset,
         uint64_t in_graph) {
  draw_normal(self, mean, deviation, generator(seed, offset, in_graph));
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

at::Tensor dropout_factors(In mask, Ints shape, double scale) {
  static const at::Tensor kBitsOfByte =
      ((at::arange(256).unsqueeze(1).bitwise_right_shift(at::arange(8))) & 1).to(at::kFloat);
  const int64_t count = c10::multiply_integers(shape);
  require(mask.numel() * 8 >= count, "a mask of ", mask.numel(), " bytes is too short for ", shape);
  const at::Tensor bytes = mask.reshape(-1).narrow(0, 0, (count + 7) / 8).to(at::kInt);
  return (kBitsOfByte * scale).index_select(0, bytes).view(-1).narrow(0, 0, count).view(shape);
}

namespace {

/// Draws 64 bits at once. Each binary digit of the chance of being kept, from the last, either sets
/// or clears half of them, which is several times faster than a number for each element.
void draw_mask(double p, const at::Generator& source, const Output& mask) {
  require(p >= 0 && p <= 1, "the probability is ", p, ", which is not between 0 and 1");
  constexpr int kDigits = 24;
  const auto chance = static_cast<uint32_t>(std::lround(std::ldexp(1 - p, kDigits)));
  std::mt19937_64 engine(source.get<at::CPUGeneratorImpl>()->random64());
  std::vector<uint64_t> words((mask.numel() + 7) / 8, chance >> kDigits != 0 ? UINT64_MAX : 0);
  for (uint64_t& word : words) {
    for (int digit = std::countr_zero(chance); digit < kDigits; ++digit) {
      word = (chance >> digit & 1U) != 0 ? word | engine() : word & engine();
    }
  }
  mask.store_reshaped(at::from_blob(words.data(), {mask.numel()}, at::kByte));
}

void apply_mask(In self, In mask, double p, Output& out) {
  at::mul_out(out, self, dropout_factors(mask, self.sizes(), p == 1 ? 0 : 1 / (1 - p)));
}

}  // namespace

/// Dropout in place draws through this one, and op-plugin's test expects the same mask for a seed.
OPERATOR(aclnnInplaceBernoulli, Out self, Scalar p, uint64_t seed, uint64_t offset) {
  require(p.toDouble() >= 0 && p.toDouble() <= 1, "the probability is ", p.toDouble(),
          ", which is not between 0 and 1");
  const Output mask{at::empty({(self.numel() + 7) / 8}, at::kByte)};
  draw_mask(1 - p.toDouble(), generator(seed, offset), mask);
  self = dropout_factors(mask, self.sizes(), 1);
}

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
  at::mul_out(out, grad, dropout_factors(mask, grad.sizes(), scale));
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
  op.give(upcast(op[0]) * dropout_factors(op[1], op[0].sizes(), kept == 0 ? 0 : 1 / kept));
}

}  // namespace npuport::ops
