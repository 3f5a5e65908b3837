#include "emulator/ops/core/dtype.h"

#include <string>

#include "chips/dtype.h"
#include "emulator/runtime/runtime.h"

namespace npuport::ops {
namespace {

const chips::Dtype& row_of(DataType type) {
  const auto* known = chips::Dtype::with_code(&chips::Dtype::acl_code, static_cast<int>(type));
  if (known != nullptr) return *known;
  throw runtime::Error(runtime::Status::operator_invalid_argument,
                       "no dtype has the number " + std::to_string(static_cast<int>(type)));
}

}  // namespace

std::string_view name(DataType type) { return row_of(type).name; }

int bits(DataType type) { return row_of(type).bits; }

c10::ScalarType scalar_type(DataType type) {
  const chips::Dtype& dtype = row_of(type);
  // ATen's element of a narrower dtype is a byte of several values.
  if (dtype.aten_code && dtype.bits >= 8) return static_cast<c10::ScalarType>(*dtype.aten_code);
  runtime::not_emulated("the dtype " + std::string(name(type)));
}

}  // namespace npuport::ops
