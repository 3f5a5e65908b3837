#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "chips/chip.h"

namespace npuport::chips {

/// An element type, by its name in torch or torch_npu: "float32", "bool", "hifloat8".
struct Dtype {
  /// In the order of type promotion.
  enum class Category : std::uint8_t { boolean, integer, floating, complex };

  std::string_view name;
  Category category;
  int bits;

  /// Null for a dtype that no Ascend chip has. The result lives as long as the process.
  static const Dtype* find(std::string_view name);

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
  /// "float32, float16 or bool".
  std::string text() const;

 private:
  std::uint32_t members_ = 0;
};

}  // namespace npuport::chips
