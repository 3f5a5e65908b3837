// The values that cross HCCL's C interface, numbered as torch_npu passes them.
#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <string_view>

#include "base/diagnostic.h"

namespace npuport::collectives {

enum class Result : int32_t { ok = 0, bad_argument = 1, internal = 4, not_supported = 5 };

enum class Reduction : int32_t { sum, product, max, min, none = 255 };

/// An element type's number.
enum class TypeCode : int32_t {};

struct ElementType {
  std::string_view name;
  size_t size;
  /// Undefined for a type that is only ever moved.
  c10::ScalarType reduced_as = c10::ScalarType::Undefined;
};

/// These throw runtime::Error for a number that means nothing.
const ElementType& element_type(TypeCode code);
std::string_view name_of(Reduction reduction);

/// What the chip has against this dtype, or this ReduceOp, in a reduction.
std::optional<Diagnostic> rejection_of_dtype(std::string_view dtype);
std::optional<Diagnostic> rejection_of_operation(std::string_view operation);
/// What it has against the two together.
std::optional<Diagnostic> rejection_of_pair(std::string_view dtype, Reduction reduction);

}  // namespace npuport::collectives
