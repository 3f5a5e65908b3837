// Ascend C's vector and 16-bit types, for the host's compiler. Written by npuport.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#define NPU_VECTORS(name, T)                                         \
  struct name##2 { T x, y; };                                        \
  struct name##3 { T x, y, z; };                                     \
  struct name##4 { T x, y, z, w; };                                  \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

NPU_VECTORS(char, signed char)
NPU_VECTORS(uchar, unsigned char)
NPU_VECTORS(short, short)
NPU_VECTORS(ushort, unsigned short)
NPU_VECTORS(int, int)
NPU_VECTORS(uint, unsigned)
NPU_VECTORS(float, float)

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};

namespace npu_port::host {

template <class To, class From>
To bits_as(From value) {
  To result;
  std::memcpy(static_cast<void*>(&result), &value, sizeof result);
  return result;
}

struct HalfCodec {
#ifdef __aarch64__
  using Native = __fp16;
#else
  using Native = _Float16;
#endif
  static uint16_t narrow(float x) {
    const Native value = x;
    uint16_t bits;
    std::memcpy(&bits, &value, 2);
    return bits;
  }
  static float widen(uint16_t bits) {
    Native value;
    std::memcpy(&value, &bits, 2);
    return value;
  }
};

struct BfloatCodec {
  static uint16_t narrow(float x) {
    const auto bits = bits_as<uint32_t>(x);
    return std::isnan(x) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  static float widen(uint16_t bits) { return bits_as<float>(uint32_t{bits} << 16); }
};

/// It computes in float, and rounds when it is stored.
template <class Codec>
struct Narrow {
  Narrow() = default;
  Narrow(float x) : bits(Codec::narrow(x)) {}
  operator float() const { return Codec::widen(bits); }
  Narrow& operator+=(float x) { return *this = *this + x; }
  Narrow& operator-=(float x) { return *this = *this - x; }
  Narrow& operator*=(float x) { return *this = *this * x; }
  Narrow& operator/=(float x) { return *this = *this / x; }

  uint16_t bits;
};

template <class T>
struct alignas(4) Pair {
  T x, y;

  friend Pair operator+(Pair a, Pair b) { return {a.x + b.x, a.y + b.y}; }
  friend Pair operator-(Pair a, Pair b) { return {a.x - b.x, a.y - b.y}; }
  friend Pair operator*(Pair a, Pair b) { return {a.x * b.x, a.y * b.y}; }
  friend Pair operator/(Pair a, Pair b) { return {a.x / b.x, a.y / b.y}; }
};

}  // namespace npu_port::host

using half = npu_port::host::Narrow<npu_port::host::HalfCodec>;
using bfloat16_t = npu_port::host::Narrow<npu_port::host::BfloatCodec>;
using half2 = npu_port::host::Pair<half>;
using bfloat16x2_t = npu_port::host::Pair<bfloat16_t>;

#define NPU_NARROW_FUNCTIONS(T, T2, name, name2)                                                  \
  inline float __##name##2float(T a) { return a; }                                                \
  inline T __float2##name(float a) { return a; }                                                  \
  inline T __float2##name##_rn(float a) { return a; }                                             \
  inline T2 __float22##name2##_rn(float2 a) { return {a.x, a.y}; }                                \
  inline T2 __halves2##name2(T a, T b) { return {a, b}; }                                         \
  inline float __low2float(T2 a) { return a.x; }                                                  \
  inline float __high2float(T2 a) { return a.y; }                                                 \
  inline T __hadd(T a, T b) { return a + b; }                                                     \
  inline T __hsub(T a, T b) { return a - b; }                                                     \
  inline T __hmul(T a, T b) { return a * b; }                                                     \
  inline T __hdiv(T a, T b) { return a / b; }                                                     \
  inline T __hfma(T a, T b, T c) { return fmaf(a, b, c); }                                        \
  inline T __hmax(T a, T b) { return fmaxf(a, b); }                                               \
  inline T __hmin(T a, T b) { return fminf(a, b); }                                               \
  inline T __hneg(T a) { return -a; }                                                             \
  inline T __habs(T a) { return fabsf(a); }                                                       \
  inline bool __heq(T a, T b) { return a == b; }                                                  \
  inline bool __hne(T a, T b) { return a < b || a > b; }                                          \
  inline bool __hgt(T a, T b) { return a > b; }                                                   \
  inline bool __hge(T a, T b) { return a >= b; }                                                  \
  inline bool __hlt(T a, T b) { return a < b; }                                                   \
  inline bool __hle(T a, T b) { return a <= b; }                                                  \
  inline bool __hisnan(T a) { return std::isnan(float{a}); }                                      \
  inline int __hisinf(T a) { return std::isinf(float{a}) ? (a > 0 ? 1 : -1) : 0; }                \
  inline T2 __haddx2(T2 a, T2 b) { return a + b; }                                                \
  inline T2 __hsubx2(T2 a, T2 b) { return a - b; }                                                \
  inline T2 __hmulx2(T2 a, T2 b) { return a * b; }                                                \
  inline T2 __hdivx2(T2 a, T2 b) { return a / b; }                                                \
  inline T2 __hfmax2(T2 a, T2 b, T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
  inline T2 __hmaxx2(T2 a, T2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }                 \
  inline T2 __hminx2(T2 a, T2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }                 \
  inline T2 __hnegx2(T2 a) { return {-a.x, -a.y}; }                                               \
  inline T2 __habsx2(T2 a) { return {__habs(a.x), __habs(a.y)}; }

NPU_NARROW_FUNCTIONS(half, half2, half, half2)
NPU_NARROW_FUNCTIONS(bfloat16_t, bfloat16x2_t, bfloat16, bfloat162)

inline float2 __bfloat1622float2(bfloat16x2_t a) { return {a.x, a.y}; }
inline half __low2half(half2 a) { return a.x; }
inline half __high2half(half2 a) { return a.y; }
inline half __ushort_as_half(uint16_t bits) { return npu_port::host::bits_as<half>(bits); }
