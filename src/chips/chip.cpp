#include "chips/chip.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "base/language.h"
#include "base/text.h"
#include "chips/table.h"

namespace npuport::chips {
namespace {

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::uint64_t memory_of(const Row& family, std::string_view soc) {
  for (const Row& row : Table::get("memory").rows()) {
    const auto socs = row.list("socs");
    if (std::ranges::find(socs, soc) != socs.end()) {
      return static_cast<std::uint64_t>(row.number("usable_mib")) << 20;
    }
  }
  return static_cast<std::uint64_t>(family.number("memory_gib")) << 30;
}

Chip make_chip(const Row& row, std::string soc) {
  const std::uint64_t memory = memory_of(row, soc);
  return {.name = std::string(row["name"]),
          .soc = std::move(soc),
          .memory = memory,
          .bfloat16 = row.flag("bfloat16"),
          .float8 = row.flag("float8"),
          .simt = row.flag("simt"),
          .fused_operators = row.flag("fused_operators"),
          .product = row["product"],
          .short_product = row["short_product"]};
}

}  // namespace

std::vector<std::string_view> Chip::def_names() const {
  const Row* row = Table::get("chips").find(name, {});
  return row != nullptr ? row->list("def_names") : std::vector<std::string_view>();
}

const std::vector<Chip>& all_chips() {
  static const auto chips = [] {
    std::vector<Chip> defaults;
    for (const Row& row : Table::get("chips").rows()) {
      defaults.push_back(make_chip(row, std::string(row.list("socs").front())));
    }
    return defaults;
  }();
  return chips;
}

Chip find_chip(std::string_view name) {
  std::string choices;
  for (const Chip& chip : all_chips()) {
    if (same_letters(name, chip.name)) return chip;
    choices += chip.name + ", ";
  }
  for (const Row& row : Table::get("chips").rows()) {
    for (const std::string_view soc : row.list("socs")) {
      const std::string_view stem = soc.substr(0, soc.find('*'));
      const std::string_view tail = name.substr(std::min(stem.size(), name.size()));
      if (same_letters(name.substr(0, stem.size()), stem) && (tail.empty() || soc.ends_with('*'))) {
        return make_chip(row, concat({stem, tail}));
      }
    }
  }
  throw std::invalid_argument(tr({"unknown chip '{0}': choose {1}or a SoC name such as {2}",
                                  "未知芯片 '{0}'：可选 {1}或 SoC 名称，如 {2}"},
                                 name, choices, all_chips().front().soc));
}

}  // namespace npuport::chips
