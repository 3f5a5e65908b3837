// The functions that an op-plugin checkout defines, in C++ and in Python.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opgen/inputs.h"

namespace npuport::opgen {

struct Declared {
  std::string name;
  std::string type;  ///< As `plain_type` gives it. Empty where it is not spelt out.
};

/// One EXEC_NPU_CMD, or one of its kin.
struct AclnnCall {
  std::string aclnn;
  Place place;
  std::vector<Declared> arguments;  ///< Each with the type of the variable that it names.
};

struct CppFunction {
  std::string name;
  std::string space;  ///< Its innermost namespace: "op_api". Empty for an unnamed one.
  Place place;
  int last_line = 0;
  int body_line = 0;  ///< Of its opening brace.
  std::string result;
  std::vector<Declared> parameters;
  std::vector<AclnnCall> calls;
};

std::vector<CppFunction> cpp_functions(const std::string& file, std::string_view text,
                                       const syntax::Grammar& cpp);

/// A C++ type without its namespaces, its blanks, a `const` on a value, or a second spelling.
std::string plain_type(std::string_view type);

struct MetaFunction {
  struct Formal {
    std::string name;
    std::optional<std::string> default_value;
    bool keyword_only = false;
  };

  std::string name;  ///< Of the operator that it is registered for.
  Place place;       ///< Of its first decorator.
  int last_line = 0;
  int decorator_line = 0;
  bool shared =
      false;  ///< Whether it has another decorator, and so may serve another operator too.
  std::vector<Formal> parameters;
  bool takes_more_positional = false;
  bool takes_more_keywords = false;
};

/// Those with `@impl(m, "name")`. Throws InputError if the file is not Python.
std::vector<MetaFunction> meta_functions(const std::string& file, std::string_view text,
                                         const syntax::Grammar& python);

}  // namespace npuport::opgen
