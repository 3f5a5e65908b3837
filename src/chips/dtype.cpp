#include "chips/dtype.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "base/prose.h"
#include "base/text.h"

namespace npuport::chips {
namespace {

using Category = Dtype::Category;

constexpr Dtype kDtypes[] = {
    {"float32", Category::floating, 32},      {"float16", Category::floating, 16},
    {"bfloat16", Category::floating, 16},     {"float64", Category::floating, 64},
    {"bool", Category::boolean, 8},           {"int8", Category::integer, 8},
    {"int16", Category::integer, 16},         {"int32", Category::integer, 32},
    {"int64", Category::integer, 64},         {"uint8", Category::integer, 8},
    {"uint16", Category::integer, 16},        {"uint32", Category::integer, 32},
    {"uint64", Category::integer, 64},        {"complex32", Category::complex, 32},
    {"complex64", Category::complex, 64},     {"complex128", Category::complex, 128},
    {"float8_e4m3fn", Category::floating, 8}, {"hifloat8", Category::floating, 8},
    {"float8_e5m2", Category::floating, 8},   {"float8_e8m0", Category::floating, 8},
    {"float6_e3m2", Category::floating, 6},   {"float6_e2m3", Category::floating, 6},
    {"float4_e2m1", Category::floating, 4},   {"float4_e1m2", Category::floating, 4},
    {"int4", Category::integer, 4},           {"uint1", Category::integer, 1},
};
static_assert(std::size(kDtypes) <= 32, "a DtypeSet has a bit for each");

std::uint32_t bit_of(const Dtype& dtype) { return std::uint32_t{1} << (&dtype - kDtypes); }

}  // namespace

const Dtype* Dtype::find(std::string_view name) {
  const auto* found = std::ranges::find(kDtypes, name, &Dtype::name);
  return found == std::end(kDtypes) ? nullptr : found;
}

bool Dtype::exists_on(const Chip& chip) const {
  if (category != Category::floating || bits > 16) return true;
  return bits <= 8 ? chip.float8 : chip.bfloat16 || name != "bfloat16";
}

DtypeSet::DtypeSet(std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    const Dtype* dtype = Dtype::find(name);
    if (dtype == nullptr) throw std::invalid_argument(concat({"unknown dtype '", name, "'"}));
    members_ |= bit_of(*dtype);
  }
}

bool DtypeSet::contains(const Dtype& dtype) const { return (members_ & bit_of(dtype)) != 0; }

std::string DtypeSet::text() const {
  std::vector<std::string> names;
  for (const Dtype& dtype : kDtypes) {
    if (contains(dtype)) names.emplace_back(dtype.name);
  }
  return enumerate(names, "or");
}

}  // namespace npuport::chips
