// What a ported file includes in the place of curand_kernel.h. Written by npuport.
//
// Off CUDA the numbers are SplitMix64's: they have cuRAND's distributions, and not its values.
#pragma once

#include "npu_runtime.h"

#ifdef NPU_PORT_CUDA
#include <curand_kernel.h>

namespace npu_port {
using ::curand_init;
}
#else
struct curandState {
  uint64_t position;
};
using curandState_t = curandState;
struct curandStatePhilox4_32_10_t : curandState {};

namespace npu_port {

constexpr uint64_t random_step = 0x9e3779b97f4a7c15;

__aicore__ inline uint64_t scrambled(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

__aicore__ inline void curand_init(uint64_t seed, uint64_t sequence, uint64_t offset,
                                   curandState* state) {
  state->position = scrambled(scrambled(seed) + sequence) + offset * random_step;
}

}  // namespace npu_port

__aicore__ inline unsigned curand(curandState* state) {
  return npu_port::scrambled(state->position += npu_port::random_step) >> 32;
}

/// Above 0, and up to 1.
__aicore__ inline float curand_uniform(curandState* state) {
  return static_cast<float>((curand(state) >> 8) + 1) / (1 << 24);
}

__aicore__ inline float curand_normal(curandState* state) {
  const float radius = sqrtf(-2 * logf(curand_uniform(state)));
  return radius * cosf(6.2831853f * curand_uniform(state));
}
#endif
