#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "chips/version.h"

namespace npuport::chips {

/// One SoC, and what its family can do (data/chips.tsv).
struct Chip {
  std::string name;          ///< The family, as `--chip` and the `chips` columns spell it: "a2".
  std::string soc;           ///< As the runtime reports it: "Ascend910B3".
  std::uint64_t memory = 0;  ///< A device's bytes, where the user does not say.
  bool bfloat16 = false;
  bool float8 = false;
  bool simt = false;               ///< Whether it runs Ascend C's CUDA-like kernels.
  bool fused_operators = false;    ///< Whether it has those that the library adapters call.
  std::string_view product;        ///< Its name in API docs.
  std::string_view short_product;  ///< The part of that which every doc has: "Atlas A2".

  /// Its names in an operator's _def.cpp: "ascend910b".
  std::vector<std::string_view> def_names() const;

  bool operator==(const Chip&) const = default;
};

/// Each family's default SoC. The first is npuport's default.
const std::vector<Chip>& all_chips();

/// The chip for a family or an exact SoC name, in any letter case.
/// Throws std::invalid_argument, with the choices, where there is none.
Chip find_chip(std::string_view name);

/// What a fact is asked about. The default release is the one that npuport is tested with.
struct Target {
  Chip chip = all_chips().front();
  Version torch{{2, 13, 0}};
};

}  // namespace npuport::chips
