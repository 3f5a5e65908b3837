#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <string_view>

namespace npuport::ops {

/// An element type, numbered as torch_npu passes it: its `torch_npu.int4` and kin are these + 256.
enum class DataType : int32_t {
  undefined = -1,
// Each `name = acl_code` of data/dtypes.tsv, with `boolean` for bool.
#include "data_types.inc"
};

/// The type's name in torch: "float32", "bool". This and `bits` throw for an unknown number.
std::string_view name(DataType type);

int bits(DataType type);

/// ATen's type. One that ATen cannot compute with, such as int4, is "not emulated".
c10::ScalarType scalar_type(DataType type);

}  // namespace npuport::ops
