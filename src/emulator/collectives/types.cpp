#include "emulator/collectives/types.h"

#include <array>

#include "base/prose.h"
#include "base/text.h"
#include "chips/table.h"
#include "emulator/runtime/runtime.h"

namespace npuport::collectives {

const ElementType& element_type(TypeCode code) {
  static constexpr auto types = std::to_array<ElementType>({
      {"int8", 1, c10::kChar},
      {"int16", 2, c10::kShort},
      {"int32", 4, c10::kInt},
      {"float16", 2, c10::kHalf},
      {"float32", 4, c10::kFloat},
      {"int64", 8, c10::kLong},
      {"uint64", 8, c10::kUInt64},
      {"uint8", 1},
      {"uint16", 2},
      {"uint32", 4},
      {"float64", 8, c10::kDouble},
      {"bfloat16", 2, c10::kBFloat16},
      {"int128", 16},
      {"", 0},
      {"hifloat8", 1},
      {"float8_e4m3fn", 1},
      {"float8_e5m2", 1},
      {"float8_e8m0", 1},
  });
  const auto index = static_cast<size_t>(code);
  if (index >= types.size() || types[index].size == 0) {
    throw runtime::Error(runtime::Status::invalid_argument, "The element type is unknown.");
  }
  return types[index];
}

std::string_view name_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum:
      return "SUM";
    case Reduction::product:
      return "PRODUCT";
    case Reduction::max:
      return "MAX";
    case Reduction::min:
      return "MIN";
    default:
      throw runtime::Error(runtime::Status::invalid_argument, "The reduction is unknown.");
  }
}

std::string rejection_of(std::string_view dtype_or_operation) {
  const auto rejects = [&](const chips::Chip& chip) {
    return chips::Table::get("collectives").find(dtype_or_operation, {.chip = chip}) != nullptr;
  };
  if (!rejects(runtime::chip())) return {};
  std::vector<std::string> allowing;
  for (const chips::Chip& chip : chips::all_chips()) {
    if (!rejects(chip)) allowing.push_back(chip.name);
  }
  return concat({"HCCL on ", runtime::chip().name, " has no ", dtype_or_operation, " reduction. ",
                 allowing.empty() ? "No chip is known to allow that"
                                  : "That is allowed on " + enumerate(allowing, "and"),
                 "."});
}

}  // namespace npuport::collectives
