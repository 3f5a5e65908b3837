#include "chips/dtype.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <vector>

#include "base/text.h"
#include "chips/table.h"

namespace npuport::chips {
namespace {

Dtype::Category category_of(const Row& row) {
  constexpr std::array<std::string_view, 4> names{"boolean", "integer", "floating", "complex"};
  const auto* found = std::ranges::find(names, row["category"]);
  if (found == names.end()) {
    throw std::invalid_argument(concat({"category of ", row.key(), " is '", row["category"],
                                        "', not boolean, integer, floating or complex"}));
  }
  return static_cast<Dtype::Category>(found - names.begin());
}

Dtype make_dtype(const Row& row) {
  const auto code = [&](std::string_view column) -> std::optional<int> {
    if (row[column].empty()) return std::nullopt;
    return static_cast<int>(row.number(column));
  };
  return {.name = row["name"],
          .aliases = row.list("aliases"),
          .category = category_of(row),
          .bits = static_cast<int>(row.number("bits")),
          .needs = row["needs"],
          .aten = row["aten"],
          .aten_code = code("aten_code"),
          .acl = row["acl"],
          .acl_code = code("acl_code"),
          .torch_npu_code = code("torch_npu_code"),
          .hccl_code = code("hccl_code"),
          .hccl_reduces = row.flag("hccl_reduces")};
}

template <typename Predicate>
const Dtype* first_dtype(Predicate matches) {
  const auto dtypes = Dtype::all();
  const auto found = std::ranges::find_if(dtypes, matches);
  return found == dtypes.end() ? nullptr : &*found;
}

std::uint64_t bit_of(const Dtype& dtype) {
  return std::uint64_t{1} << (&dtype - Dtype::all().data());
}

}  // namespace

std::span<const Dtype> Dtype::all() {
  static const auto dtypes = [] {
    std::vector<Dtype> read;
    for (const Row& row : Table::get("dtypes").rows()) read.push_back(make_dtype(row));
    if (read.size() > 64) throw std::length_error("a DtypeSet has bits for only 64 dtypes");
    return read;
  }();
  return dtypes;
}

const Dtype* Dtype::find(std::string_view name) {
  return first_dtype([&](const Dtype& dtype) {
    return dtype.name == name || std::ranges::find(dtype.aliases, name) != dtype.aliases.end();
  });
}

const Dtype* Dtype::with_code(std::optional<int> Dtype::* kind, int code) {
  return first_dtype([&](const Dtype& dtype) { return dtype.*kind == code; });
}

const Dtype* Dtype::spelled(std::string_view word) {
  std::string name(word.starts_with("DT_") ? word.substr(3) : word);
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const Dtype* dtype = find(name);
  return dtype != nullptr && dtype->acl_code ? dtype : nullptr;
}

bool Dtype::exists_on(const Chip& chip) const {
  if (!acl_code) return false;
  if (needs.empty()) return true;
  const auto families = Table::get("chips").rows();
  const auto family = std::ranges::find(families, chip.name, &Row::key);
  return family != families.end() && family->flag(needs);
}

DtypeSet::DtypeSet(std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    const Dtype* dtype = Dtype::find(name);
    if (dtype == nullptr) throw std::invalid_argument(concat({"unknown dtype '", name, "'"}));
    members_ |= bit_of(*dtype);
  }
}

bool DtypeSet::contains(const Dtype& dtype) const { return (members_ & bit_of(dtype)) != 0; }

std::vector<std::string> DtypeSet::names() const {
  std::vector<std::string> names;
  for (const Dtype& dtype : Dtype::all()) {
    if (contains(dtype)) names.emplace_back(dtype.name);
  }
  return names;
}

}  // namespace npuport::chips
