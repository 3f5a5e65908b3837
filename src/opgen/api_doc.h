// An operator's API doc, aclnnX.md, from CANN's operator repositories.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opgen/inputs.h"

namespace npuport::opgen {

struct Argument {
  std::string c_name;  ///< "rstdOutOptional".
  std::string name;    ///< As specs and generated code call it: "rstd".
  std::string c_type;  ///< Without const or blanks: "aclTensor*".
  Kind kind = Kind::other;
  int line = 0;
  bool read = true;  ///< From the table or the name. Outputs are often const, so that says nothing.
  bool written = false;
  bool optional = false;
  std::string description;
  Limits limits;
};

struct Prototype {
  std::string name;  ///< "aclnnGeluMul".
  Place place;
  std::vector<Argument> arguments;  ///< Without the workspace's size and the executor.

  /// The argument with this name, as either C or a spec spells it. Null if there is none.
  const Argument* find(std::string_view name) const;
};

struct ApiDoc {
  std::string file;
  std::vector<Prototype> prototypes;  ///< At least one. A second is usually the in-place form.
  std::vector<std::string> chips;     ///< The families that it says the operator runs on.
  std::string summary;                ///< The first paragraph on what it does.
};

/// Throws InputError.
ApiDoc read_api_doc(const std::string& file, std::string_view text);

}  // namespace npuport::opgen
