// A torch schema, and the signatures that op-plugin's generator derives from it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opgen/inputs.h"

namespace npuport::opgen {

/// A parameter or a result.
struct Parameter {
  std::string name;  ///< A result may have none.
  std::string type;  ///< As written, without the alias: "int[2]?".
  Kind kind = Kind::other;
  bool optional = false;
  std::string alias;  ///< "a!" of "Tensor(a!)".
  std::optional<std::string> default_value;
  bool keyword_only = false;

  bool mutated() const { return alias.ends_with('!'); }
  /// `symbolic` is for the operators of the section `symint`; the others get plain integers.
  std::string cpp_type(bool symbolic = false) const;
  /// The default as Python writes it. A schema may give a whole list by one number.
  std::optional<std::string> python_default() const;
};

struct Schema {
  std::string name;      ///< "npu_gelu_mul".
  std::string overload;  ///< What follows a dot, if anything.
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;

  std::string full_name() const { return overload.empty() ? name : name + "." + overload; }
  /// In the one layout that op-plugin's generator accepts.
  std::string text() const;
  std::string cpp_name(bool symbolic = false) const;
  std::string cpp_result() const;
  /// "input, *, approximate='none'".
  std::string python_parameters() const;
};

/// Throws InputError.
Schema read_schema(std::string_view text, const Place& place);

}  // namespace npuport::opgen
