// CUDA's types, in the place of those that Ascend C defines otherwise. Written by npuport.
#pragma once

// Ascend C pads a vector of three to the size of four, so it would misread packed points.
#define NPU_VECTOR_OF_3(name, T) \
  struct npu_##name {            \
    T x, y, z;                   \
  };                             \
  __host__ __aicore__ inline npu_##name npu_make_##name(T x, T y, T z) { return {x, y, z}; }

NPU_VECTOR_OF_3(char3, signed char)
NPU_VECTOR_OF_3(uchar3, unsigned char)
NPU_VECTOR_OF_3(short3, short)
NPU_VECTOR_OF_3(ushort3, unsigned short)
NPU_VECTOR_OF_3(int3, int)
NPU_VECTOR_OF_3(uint3, unsigned)
NPU_VECTOR_OF_3(long3, long)
NPU_VECTOR_OF_3(ulong3, unsigned long)
NPU_VECTOR_OF_3(longlong3, long long)
NPU_VECTOR_OF_3(ulonglong3, unsigned long long)
NPU_VECTOR_OF_3(float3, float)

using npu_ascend_dim3 = dim3;

/// Ascend C's needs an argument, and does not convert to or from a uint3.
struct npu_dim3 {
  __host__ __aicore__ constexpr npu_dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
      : x(x), y(y), z(z) {}
  __host__ __aicore__ npu_dim3(const dim3& v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __aicore__ constexpr npu_dim3(npu_uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __aicore__ constexpr operator npu_uint3() const { return {x, y, z}; }

  unsigned x, y, z;
};

#define dim3 npu_dim3
#define char3 npu_char3
#define make_char3 npu_make_char3
#define uchar3 npu_uchar3
#define make_uchar3 npu_make_uchar3
#define short3 npu_short3
#define make_short3 npu_make_short3
#define ushort3 npu_ushort3
#define make_ushort3 npu_make_ushort3
#define int3 npu_int3
#define make_int3 npu_make_int3
#define uint3 npu_uint3
#define make_uint3 npu_make_uint3
#define long3 npu_long3
#define make_long3 npu_make_long3
#define ulong3 npu_ulong3
#define make_ulong3 npu_make_ulong3
#define longlong3 npu_longlong3
#define make_longlong3 npu_make_longlong3
#define ulonglong3 npu_ulonglong3
#define make_ulonglong3 npu_make_ulonglong3
#define float3 npu_float3
#define make_float3 npu_make_float3
