// The words of an Ascend C SIMT kernel, for the host's compiler. Written by npuport.
#pragma once

#include <math.h>

#include <atomic>

#include "block.h"

#define NPU_PORT_HOST

#define __global__
#define __aicore__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
// A core runs one block at a time, so what is the core's own is the block's.
#define __ubuf__ thread_local
#define NPU_SYNC_WARP() (void)asc_activemask()
#define NPU_REQUIRE(condition, reason) npu_port::host::require(condition, reason)

// Barriers and warps

#define NPU_PLACE npu_port::host::Place place = npu_port::host::Place::here()

inline void asc_syncthreads(NPU_PLACE) { npu_port::host::Block::wait_for_block(place); }
inline void asc_threadfence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline void asc_threadfence_block() { std::atomic_signal_fence(std::memory_order_seq_cst); }

namespace npu_port::host {

inline void require(bool condition, const char* reason) {
  if (condition) return;
  in_kernel = false;
  Block::current().fail("refused-shape", reason);
}

template <class T>
Exchange share(T value, Place place) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return Block::wait_for_warp(place, bits);
}

/// `source` maps a lane within its segment to another. A lane with no partner keeps its value.
template <class T, class Source>
T shuffle(T value, int width, Place place, Source source) {
  const Exchange all = share(value, place);
  const int lane = Block::thread() % warpSize, offset = source(lane % width);
  const int from = lane - lane % width + offset;
  return offset >= 0 && offset < width && (all.mask >> from & 1) ? bits_as<T>(all.values[from])
                                                                 : value;
}

template <class T, class Combine>
T reduce(T value, Place place, Combine combine) {
  const Exchange all = share(value, place);
  T result = bits_as<T>(all.values[__builtin_ctz(all.mask)]);
  for (unsigned rest = all.mask & (all.mask - 1); rest != 0; rest &= rest - 1)
    result = combine(result, bits_as<T>(all.values[__builtin_ctz(rest)]));
  return result;
}

/// Replaces a value as one step, and gives the old one.
template <class T, class Change>
T update(T* address, Change change) {
  T old, changed;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do {
    changed = change(old);
  } while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED));
  return old;
}

template <class T>
using Same = typename std::common_type<T>::type;

}  // namespace npu_port::host

#define NPU_SHUFFLE(name, source)                                                          \
  template <class T>                                                                       \
  T name(T value, int n, int width = warpSize, NPU_PLACE) {                                \
    return npu_port::host::shuffle(value, width, place, [=](int lane) { return source; }); \
  }
NPU_SHUFFLE(asc_shfl, n&(width - 1))
NPU_SHUFFLE(asc_shfl_up, lane - n)
NPU_SHUFFLE(asc_shfl_down, lane + n)
NPU_SHUFFLE(asc_shfl_xor, lane ^ n)

#define NPU_REDUCTION(name, result)                                               \
  template <class T>                                                              \
  T name(T value, NPU_PLACE) {                                                    \
    return npu_port::host::reduce(value, place, [](T a, T b) { return result; }); \
  }
NPU_REDUCTION(asc_reduce_add, a + b)
NPU_REDUCTION(asc_reduce_max, a < b ? b : a)
NPU_REDUCTION(asc_reduce_min, b < a ? b : a)

inline unsigned asc_activemask(NPU_PLACE) { return npu_port::host::share(0, place).mask; }
inline unsigned asc_ballot(bool vote, NPU_PLACE) {
  return asc_reduce_add(unsigned{vote} << npu_port::host::Block::thread() % warpSize, place);
}
inline int asc_any(bool vote, NPU_PLACE) { return asc_reduce_max(vote, place); }
inline int asc_all(bool vote, NPU_PLACE) { return asc_reduce_min(vote, place); }

// Atomics

#define NPU_ATOMIC(name, result)                                                \
  template <class T>                                                            \
  T asc_atomic_##name(T* address, npu_port::host::Same<T> value) {              \
    return npu_port::host::update(address, [&](T old) -> T { return result; }); \
  }
NPU_ATOMIC(add, old + value)
NPU_ATOMIC(sub, old - value)
NPU_ATOMIC(exch, value)
NPU_ATOMIC(max, old < value ? value : old)
NPU_ATOMIC(min, value < old ? value : old)
NPU_ATOMIC(inc, old >= value ? 0 : old + 1)
NPU_ATOMIC(dec, old == 0 || old > value ? value : old - 1)
NPU_ATOMIC(and, old& value)
NPU_ATOMIC(or, old | value)
NPU_ATOMIC(xor, old ^ value)

template <class T>
T asc_atomic_cas(T* address, npu_port::host::Same<T> expected, npu_port::host::Same<T> value) {
  return npu_port::host::update(address, [&](T old) { return old == expected ? value : old; });
}

// Arithmetic. Each overload names its types, so that it wins over std's under `using namespace
// std`. It is a template all the same, so that it gives way to one that host code defines for
// itself.

#define NPU_OVERLOAD(name, A, B, ...)       \
  template <class = void>                   \
  std::common_type_t<A, B> name(A a, B b) { \
    return __VA_ARGS__(a, b);               \
  }
#define NPU_EXTREMES(A, B)                                    \
  NPU_OVERLOAD(min, A, B, std::min<std::common_type_t<A, B>>) \
  NPU_OVERLOAD(max, A, B, std::max<std::common_type_t<A, B>>)
#define NPU_INTEGER_EXTREMES(A) \
  NPU_EXTREMES(A, int)          \
  NPU_EXTREMES(A, unsigned)     \
  NPU_EXTREMES(A, long) NPU_EXTREMES(A, unsigned long) NPU_EXTREMES(A, long long)
NPU_INTEGER_EXTREMES(int)
NPU_INTEGER_EXTREMES(unsigned)
NPU_INTEGER_EXTREMES(long)
NPU_INTEGER_EXTREMES(unsigned long)
NPU_INTEGER_EXTREMES(long long)
NPU_EXTREMES(float, double)
NPU_EXTREMES(double, float)
NPU_OVERLOAD(min, float, float, fminf)
NPU_OVERLOAD(max, float, float, fmaxf)
NPU_OVERLOAD(min, double, double, fmin)
NPU_OVERLOAD(max, double, double, fmax)

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 42  // Newer C libraries have these.
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
#endif
inline float __fdividef(float a, float b) { return a / b; }
inline int __float_as_int(float x) { return npu_port::host::bits_as<int>(x); }
inline unsigned __float_as_uint(float x) { return npu_port::host::bits_as<unsigned>(x); }
inline float __int_as_float(int x) { return npu_port::host::bits_as<float>(x); }
inline float __uint_as_float(unsigned x) { return npu_port::host::bits_as<float>(x); }
inline int __float2int_rz(float x) {
  return x != x ? 0 : std::clamp<double>(x, INT32_MIN, INT32_MAX);
}
inline int __float2int_rn(float x) { return __float2int_rz(rintf(x)); }
inline int __float2int_rd(float x) { return __float2int_rz(floorf(x)); }
inline int __float2int_ru(float x) { return __float2int_rz(ceilf(x)); }
inline unsigned __float2uint_rn(float x) {
  return x != x ? 0 : std::clamp<double>(rintf(x), 0, UINT32_MAX);
}
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}
