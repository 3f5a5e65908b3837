// An operator's definition, X_def.cpp. It describes one kernel, which aclnn may wrap loosely.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aclnn_doc/error.h"
#include "aclnn_doc/kind.h"
#include "syntax/tree.h"

namespace npuport::aclnn_doc {

struct Port {
  enum class Role : std::uint8_t { input, output, attribute };

  std::string name;
  Role role = Role::input;
  int line = 0;
  Kind kind = Kind::tensor;
  bool optional = false;
  std::vector<std::string> dtypes;  ///< Over all chips. Empty where they are computed.
  /// An attribute's, as a schema writes it. Absent too where it is computed.
  std::optional<std::string> default_value;
};

struct Definition {
  std::string name;  ///< Of the class.
  Place place;
  std::vector<Port> ports;
  std::vector<std::string> chips;  ///< The families that it has a configuration for.
};

/// Throws InputError.
Definition read_definition(const std::string& file, std::string_view text,
                           const syntax::Grammar& cpp);

}  // namespace npuport::aclnn_doc
