#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chips/chip.h"

namespace npuport::chips {

/// An element type: a row of data/dtypes.tsv, which explains the fields.
/// Every pointer to one lives as long as the process.
struct Dtype {
  /// In the order of type promotion.
  enum class Category : std::uint8_t { boolean, integer, floating, complex };

  std::string_view name;  ///< In torch or torch_npu: "float32", "bool", "hifloat8".
  std::vector<std::string_view> aliases;
  Category category;
  int bits;
  std::string_view needs;
  std::string_view aten;  ///< "Float", of c10::ScalarType::Float.
  std::optional<int> aten_code;
  std::string_view acl;  ///< "FLOAT", of ACL_FLOAT, ge::DT_FLOAT and c10_npu::DType::FLOAT.
  std::optional<int> acl_code;
  std::optional<int> torch_npu_code;
  std::optional<int> hccl_code;
  bool hccl_reduces;

  static std::span<const Dtype> all();
  /// By its name or an alias. Null if there is none.
  static const Dtype* find(std::string_view name);
  /// By one of its codes: `with_code(&Dtype::acl_code, 27)`. Null if there is none.
  static const Dtype* with_code(std::optional<int> Dtype::* kind, int code);
  /// The dtype of CANN's that a word of an API doc or a _def.cpp names: "BF16", "DT_FLOAT".
  /// Null if there is none.
  static const Dtype* spelled(std::string_view word);

  /// Whether any operator of this chip takes it.
  bool exists_on(const Chip& chip) const;
};

class DtypeSet {
 public:
  DtypeSet() = default;
  /// Throws std::invalid_argument on an unknown name.
  explicit DtypeSet(std::span<const std::string_view> names);

  bool empty() const { return members_ == 0; }
  bool contains(const Dtype& dtype) const;
  std::vector<std::string> names() const;

 private:
  std::uint64_t members_ = 0;
};

}  // namespace npuport::chips
