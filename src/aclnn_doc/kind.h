#pragma once

#include <cstdint>
#include <string_view>

namespace npuport::aclnn_doc {

/// The types that a C prototype, a torch schema and a spec's expressions have in common.
enum class Kind : std::uint8_t {
  none,
  boolean,
  integer,
  real,
  text,
  dtype,
  scalar,
  tensor,
  booleans,
  integers,
  reals,
  scalars,
  tensors,
  other,
};

/// As a schema writes it: "int", "Tensor[]".
constexpr std::string_view name_of(Kind kind) {
  constexpr std::string_view names[] = {"None",       "bool",     "int",      "float",  "str",
                                        "ScalarType", "Scalar",   "Tensor",   "bool[]", "int[]",
                                        "float[]",    "Scalar[]", "Tensor[]", "other"};
  return names[static_cast<int>(kind)];
}

/// The inverse of `name_of`. What has no name here is `other`.
constexpr Kind kind_named(std::string_view name) {
  for (std::uint8_t i = 0; i < static_cast<std::uint8_t>(Kind::other); ++i) {
    if (name_of(static_cast<Kind>(i)) == name) return static_cast<Kind>(i);
  }
  return Kind::other;
}

constexpr bool holds_tensors(Kind kind) { return kind == Kind::tensor || kind == Kind::tensors; }

}  // namespace npuport::aclnn_doc
