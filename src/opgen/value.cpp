#include "opgen/value.h"

#include <utility>

#include "base/language.h"
#include "chips/dtype.h"
#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

/// Each use of an operand copies its text, so that nesting can double the length at every level.
constexpr std::size_t kLongestCode = 20'000;

/// `code` in brackets, unless no operator can split it.
std::string grouped(const std::string& code) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == ' ' || code[at] == '-' || code[at] == '!') return "(" + code + ")";
    if (contains("([{\"", {&code[at], 1})) at = std::min(closing_bracket(code, at), code.size());
  }
  return code;
}

std::string filled(std::string_view pattern, const std::vector<Value>& operands,
                   std::string Value::* language) {
  std::string code;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (!contains("$#@", pattern.substr(at, 1))) {
      code += pattern[at];
      continue;
    }
    const char mark = pattern[at++];
    const Value& operand = operands.at(pattern[at] - '0');
    if (operand.retyped)
      throw BadExpression(tr({"typed() must be the whole of an argument in 'call'",
                              "typed() 必须单独作为 'call' 中的一个实参"}));
    if (mark == '@' && operand.optional && language == &Value::cpp) {
      code += operand.variable + ".value()";
    } else {
      code += mark == '$' ? operand.*language : grouped(operand.*language);
    }
  }
  if (code.size() > kLongestCode)
    throw BadExpression(
        tr({"it is too long; name its parts in 'let'", "表达式过长；请在 'let' 中为各部分命名"}));
  return code;
}

}  // namespace

Value compose(Kind kind, std::string_view cpp, std::string_view python,
              const std::vector<Value>& operands) {
  return {kind, filled(cpp, operands, &Value::cpp), filled(python, operands, &Value::python)};
}

bool converts(Kind from, Kind to) {
  const bool number = from == Kind::boolean || from == Kind::integer || from == Kind::real;
  return from == to || (from == Kind::boolean && to == Kind::integer) ||
         (from == Kind::integer && to == Kind::real) || (number && to == Kind::scalar) ||
         (from == Kind::none && to == Kind::tensor);
}

Value converted(Value value, Kind kind) {
  if (!converts(value.kind, kind)) {
    throw BadExpression(tr({"'{0}' is {1}, where {2} is needed", "'{0}' 是 {1}，而此处需要 {2}"},
                           value.python, name_of(value.kind), name_of(kind)));
  }
  if (value.kind == kind) return value;
  if (kind == Kind::tensor) return {kind, "at::Tensor()", "None"};
  return compose(kind, std::string(cpp_local_type(kind)) + "($0)",
                 kind == Kind::integer ? "int($0)" : "$0", {std::move(value)});
}

std::string_view cpp_local_type(Kind kind) {
  switch (kind) {
    case Kind::boolean:
      return "bool";
    case Kind::integer:
      return "int64_t";
    case Kind::real:
      return "double";
    case Kind::text:
      return "std::string";
    case Kind::dtype:
      return "at::ScalarType";
    case Kind::scalar:
      return "at::Scalar";
    case Kind::tensor:
      return "at::Tensor";
    case Kind::integers:
      return "Sizes";
    case Kind::tensors:
      return "std::vector<at::Tensor>";
    default:
      return "auto";
  }
}

Value dtype_value(std::string_view name) {
  const chips::Dtype* dtype = chips::Dtype::find(name);
  // An alias such as "float" is not taken, since a spec may use the word for something else.
  if (dtype == nullptr || dtype->name != name || dtype->aten.empty()) return {};
  return {Kind::dtype, concat({"at::k", dtype->aten}), concat({"torch.", name})};
}

Value code_value(std::string_view name) {
  std::vector<std::string_view> names;
  for (const chips::Dtype& dtype : chips::Dtype::all()) {
    if (!dtype.torch_npu_code) continue;
    if (dtype.name == name) {
      return {Kind::integer, concat({"int64_t(c10_npu::DType::", dtype.acl, ")"}),
              std::to_string(*dtype.torch_npu_code)};
    }
    names.push_back(dtype.name);
  }
  throw BadExpression(
      tr({"'{0}' is not one of torch_npu's dtypes {1}", "'{0}' 不在 torch_npu 的数据类型之中：{1}"},
         name, joined(names)));
}

}  // namespace npuport::opgen
