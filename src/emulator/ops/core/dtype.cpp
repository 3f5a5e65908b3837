#include "emulator/ops/core/dtype.h"

#include <optional>
#include <string>

#include "emulator/runtime/runtime.h"

namespace npuport::ops {
namespace {

struct Traits {
  DataType type;
  std::string_view name;
  int bits;
  std::optional<c10::ScalarType> scalar_type;
};

constexpr Traits kTraits[] = {
    {DataType::float32, "float32", 32, c10::kFloat},
    {DataType::float16, "float16", 16, c10::kHalf},
    {DataType::bfloat16, "bfloat16", 16, c10::kBFloat16},
    {DataType::float64, "float64", 64, c10::kDouble},
    {DataType::int64, "int64", 64, c10::kLong},
    {DataType::int32, "int32", 32, c10::kInt},
    {DataType::int16, "int16", 16, c10::kShort},
    {DataType::int8, "int8", 8, c10::kChar},
    {DataType::boolean, "bool", 8, c10::kBool},
    {DataType::uint8, "uint8", 8, c10::kByte},
    {DataType::uint16, "uint16", 16, c10::kUInt16},
    {DataType::uint32, "uint32", 32, c10::kUInt32},
    {DataType::uint64, "uint64", 64, c10::kUInt64},
    {DataType::complex32, "complex32", 32, c10::kComplexHalf},
    {DataType::complex64, "complex64", 64, c10::kComplexFloat},
    {DataType::complex128, "complex128", 128, c10::kComplexDouble},
    {DataType::float8_e5m2, "float8_e5m2", 8, c10::kFloat8_e5m2},
    {DataType::float8_e4m3fn, "float8_e4m3fn", 8, c10::kFloat8_e4m3fn},
    {DataType::float8_e8m0, "float8_e8m0", 8, c10::kFloat8_e8m0fnu},
    {DataType::hifloat8, "hifloat8", 8},
    {DataType::float6_e3m2, "float6_e3m2", 6},
    {DataType::float6_e2m3, "float6_e2m3", 6},
    {DataType::float4_e2m1, "float4_e2m1", 4},
    {DataType::float4_e1m2, "float4_e1m2", 4},
    {DataType::int4, "int4", 4},
    {DataType::uint1, "uint1", 1},
};

const Traits& traits(DataType type) {
  for (const Traits& known : kTraits) {
    if (known.type == type) return known;
  }
  throw runtime::Error(runtime::Status::operator_invalid_argument,
                       "no dtype has the number " + std::to_string(static_cast<int>(type)));
}

}  // namespace

std::string_view name(DataType type) { return traits(type).name; }

int bits(DataType type) { return traits(type).bits; }

c10::ScalarType scalar_type(DataType type) {
  if (const auto& known = traits(type).scalar_type) return *known;
  runtime::not_emulated("the dtype " + std::string(name(type)));
}

}  // namespace npuport::ops
