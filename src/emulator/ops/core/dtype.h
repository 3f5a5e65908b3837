#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <string_view>

namespace npuport::ops {

/// An element type, numbered as torch_npu passes it: its `torch_npu.int4` and kin are these + 256.
enum class DataType : int32_t {
  undefined = -1,
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 6,
  uint16 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  float64 = 11,
  boolean = 12,
  complex64 = 16,
  complex128 = 17,
  bfloat16 = 27,
  int4 = 29,
  uint1 = 30,
  complex32 = 33,
  hifloat8 = 34,
  float8_e5m2 = 35,
  float8_e4m3fn = 36,
  float8_e8m0 = 37,
  float6_e3m2 = 38,
  float6_e2m3 = 39,
  float4_e2m1 = 40,
  float4_e1m2 = 41,
};

/// The type's name in torch: "float32", "bool". This and `bits` throw for an unknown number.
std::string_view name(DataType type);

int bits(DataType type);

/// ATen's type. One that ATen cannot compute with, such as int4, is "not emulated".
c10::ScalarType scalar_type(DataType type);

}  // namespace npuport::ops
