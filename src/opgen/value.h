// What an expression of a spec comes to: the same computation in C++ and in Python.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "opgen/inputs.h"

namespace npuport::opgen {

/// In C++ a list is a std::vector, and an absent tensor is an undefined one.
struct Value {
  Kind kind = Kind::none;
  std::string cpp;
  std::string python;
  /// The parameter or the local that this is, if it is nothing more.
  std::string variable;
  /// An optional parameter. `cpp` and `python` then stand for its content, or else its default.
  bool optional = false;
  bool has_default = false;
  /// An integer that cannot be negative, for which C++'s division rounds as Python's does.
  bool natural = false;
  /// A variable that aclnn is told has another dtype, whose code is in `cpp`. It can only be
  /// passed.
  bool retyped = false;
  /// A parameter that aclnn may overwrite, although the schema does not say so.
  bool overwritten = false;
};

using Scope = std::map<std::string, Value, std::less<>>;

/// A fault in an expression. Whoever knows the expression's place adds it.
struct BadExpression : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Fills "$0", "$1"... of the two patterns with the operands. "#0" is "$0" in brackets where it
/// needs them, and "@0" is a tensor whose member is wanted.
Value compose(Kind kind, std::string_view cpp, std::string_view python,
              const std::vector<Value>& operands = {});

/// `value` as another kind, if nothing is lost. Throws BadExpression otherwise.
Value converted(Value value, Kind kind);
bool converts(Kind from, Kind to);

/// The type of a C++ local that holds this kind.
std::string_view cpp_local_type(Kind kind);

/// The last c10::ScalarType of torch 2.1, the oldest release that op-plugin builds for.
constexpr int kLastDtypeOfOldestTorch = 24;

/// torch's dtype of this name. Its kind is `none` if torch has none.
Value dtype_value(std::string_view name);
/// The integer that torch_npu has for a dtype of its own. Throws BadExpression if it has none.
Value code_value(std::string_view name);

}  // namespace npuport::opgen
