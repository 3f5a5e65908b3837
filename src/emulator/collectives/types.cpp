#include "emulator/collectives/types.h"

#include <map>

#include "base/text.h"
#include "chips/dtype.h"
#include "chips/table.h"
#include "emulator/runtime/runtime.h"

namespace npuport::collectives {

const ElementType& element_type(TypeCode code) {
  static const auto types = [] {
    std::map<TypeCode, ElementType> by_code;
    for (const chips::Dtype& dtype : chips::Dtype::all()) {
      if (!dtype.hccl_code) continue;
      ElementType type{dtype.name, static_cast<size_t>(dtype.bits / 8)};
      if (dtype.hccl_reduces && dtype.aten_code) {
        type.reduced_as = static_cast<c10::ScalarType>(*dtype.aten_code);
      }
      by_code.emplace(static_cast<TypeCode>(*dtype.hccl_code), type);
    }
    return by_code;
  }();
  const auto found = types.find(code);
  if (found == types.end()) {
    throw runtime::Error(runtime::Status::invalid_argument, "The element type is unknown.");
  }
  return found->second;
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

static std::optional<Diagnostic> rejection_of(const char* rule, const char* field,
                                              std::string_view dtype_or_operation) {
  const auto rejects = [&](const chips::Chip& chip) {
    return chips::Table::get("collectives").find(dtype_or_operation, {.chip = chip}) != nullptr;
  };
  if (!rejects(runtime::chip())) return std::nullopt;
  std::vector<std::string> allowing;
  for (const chips::Chip& chip : chips::all_chips()) {
    if (!rejects(chip)) allowing.push_back(chip.name);
  }
  return Diagnostic{rule,
                    {},
                    {{"case", "reduction"},
                     {field, dtype_or_operation},
                     {"chip", runtime::chip().name},
                     {"chips", allowing}}};
}

std::optional<Diagnostic> rejection_of_dtype(std::string_view dtype) {
  return rejection_of("refused-dtype", "dtype", dtype);
}

std::optional<Diagnostic> rejection_of_operation(std::string_view operation) {
  return rejection_of("refused-operator", "operator", operation);
}

std::optional<Diagnostic> rejection_of_pair(std::string_view dtype, Reduction reduction) {
  auto why = rejection_of("refused-dtype", "dtype", concat({dtype, " ", name_of(reduction)}));
  if (why) {
    // A chip that lacks the dtype has no row for the pair.
    std::erase_if(why->fields.at("chips").items, [&](const std::string& name) {
      const chips::Target target{.chip = chips::find_chip(name)};
      return chips::Table::get("collectives").find(dtype, target) != nullptr;
    });
  }
  return why;
}

}  // namespace npuport::collectives
