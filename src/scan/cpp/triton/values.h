// What the names and expressions of a kernel stand for, while it is translated.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuport::scan::triton {

struct Type {
  /// The chip has no unsigned vectors, so `unsigned` is an int64 that is kept within 32 bits.
  /// `unknown` is a number whose type only the launch tells, and `other` is no number.
  enum class Kind { nothing, boolean, integer, unsigned32, floating, unknown, automatic, other };

  Kind kind = Kind::nothing;
  std::string dtype;  ///< In Triton. Empty where Triton's own promotion decides it.
  std::string cpp;    ///< As the kernel's start can name it. Empty if it cannot.
  bool is_pointer = false;
  bool is_reference = false;

  bool is(Kind wanted) const { return kind == wanted; }
};

/// The type that these words name, such as "unsigned int", if it is C++'s own.
std::optional<Type> builtin_type(std::string_view words);

struct Variable;

struct Value {
  enum class Form {
    nothing,
    number,
    pointer,   ///< `code` elements into `base`. An array is one too.
    element,   ///< The memory at such a pointer, which has not been read.
    variable,  ///< One that has not been read.
    address,   ///< Of a variable.
    object,    ///< A struct or an accessor that the kernel takes. Only C++ looks into it.
  };

  Form form = Form::nothing;
  Type type;         ///< Of a pointer, its elements'.
  std::string code;  ///< In Triton.
  std::string base;  ///< In C++.
  std::string cpp;   ///< The same number or object in C++, where the kernel's start can compute it.
  std::vector<std::string> strides;  ///< Of an array's axes. Empty for a plain pointer.
  std::shared_ptr<Variable> variable;
  std::vector<Value>
      choice;  ///< Of `c ? a : b` with two variables, which can be assigned to: c, a, b.
  bool is_literal = false;  ///< Whether Triton has it as a Python number.
  bool varies = false;      ///< Whether it has an element for each lane.
  /// Whether it is `unsigned` in C++, as what comes of threadIdx is, but is kept in an int32.
  bool is_index = false;

  bool is(Form wanted) const { return form == wanted; }
};

struct Variable {
  Value value;
  int id = 0;
};

Value number(Type type, std::string code, bool varies);
Value integer(std::string code, bool varies = false);
/// Throws Untranslatable unless `word` is a number or a plain character.
Value literal(std::string_view word);

/// As C++ converts it.
Value converted(Value value, const Type& to);
Value truth_of(const Value& value);
/// The code of a number, with an element for each lane.
std::string for_each_lane(const Value& value);

Value unary(std::string_view sign, const Value& operand);
/// Any operator of two numbers, or of a pointer and a number, but `&&` and `||`.
Value binary(std::string_view sign, Value left, Value right);
/// `first` where `condition` holds, and else `second`.
Value selected(const Value& condition, Value first, Value second);
/// CUDA's mathematical functions (data/scan/triton_math.tsv).
bool mathematics_has(std::string_view name);
Value mathematics(std::string_view name, std::vector<Value> arguments);

}  // namespace npuport::scan::triton
