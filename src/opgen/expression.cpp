#include "opgen/expression.h"

#include <charconv>

#include "base/language.h"
#include "opgen/builtins.h"
#include "opgen/inputs.h"
#include "opgen/machine.h"

namespace npuport::opgen {
namespace {

using syntax::Node;

constexpr std::size_t kLongestExpression = 2000;

/// In brackets if it is a choice, which binds more loosely than anything else.
Value bracketed(const Value& value) {
  Value result = compose(value.kind, "($0)", "($0)", {value});
  result.natural = value.natural;
  return result;
}

Value choose(const Value& condition, const Value& yes, const Value& no) {
  const Kind kind = converts(yes.kind, no.kind) ? no.kind : yes.kind;
  if (kind == Kind::none)
    throw BadExpression(tr({"both sides of the choice are None", "条件表达式的两个分支都是 None"}));
  Value result =
      compose(kind, kind == Kind::text ? "$0 ? std::string($1) : std::string($2)" : "$0 ? $1 : $2",
              "$1 if $0 else $2",
              {converted(condition, Kind::boolean), converted(yes, kind), converted(no, kind)});
  result.natural = yes.natural && no.natural;
  return result;
}

Value is_present(const Value& value, bool wanted) {
  const std::string& name = value.variable;
  if (!value.optional && value.kind != Kind::tensor) {
    throw BadExpression(tr({"'{0}' is never None", "'{0}' 不可能为 None"}, value.python));
  }
  Value present = compose(Kind::boolean, "#0.defined()", "#0", {value});
  if (value.optional) {
    present.python = name;
    present.cpp = value.kind == Kind::tensor
                      ? "(" + name + ".has_value() && " + name + "->defined())"
                      : name + ".has_value()";
  }
  return {Kind::boolean, (wanted ? "" : "!") + present.cpp,
          present.python + (wanted ? " is not None" : " is None")};
}

Value value_or(const Value& optional, const Value& otherwise) {
  if (!optional.optional && optional.kind == Kind::tensor) {
    return bracketed(choose(is_present(optional, true), optional, otherwise));
  }
  if (!optional.optional)
    throw BadExpression(
        tr({"'{0}' is no optional parameter", "'{0}' 不是可选参数"}, optional.python));
  const Value present = is_present(optional, true);
  const std::string content = optional.variable + ".value()";
  const bool list = optional.kind == Kind::integers || optional.kind == Kind::tensors;
  const Value held{optional.kind, list ? content + ".vec()" : content, optional.variable};
  return bracketed(choose(present, held, otherwise));
}

class Translator {
 public:
  Translator(const Context& context, std::string_view text) : context_(context), text_(text) {}

  Value operator()(Node node) const {
    const std::string text(node.text());
    if (node.is("identifier")) return name(text);
    if (node.is({"integer", "float"})) return number(text, node.is("integer"));
    if (node.is({"true", "false"})) return {Kind::boolean, std::string(node.kind()), text};
    if (node.is("none")) return {Kind::none, "", text};
    if (node.is("string")) return string(text);
    if (node.is({"list", "tuple"})) return list(node);
    if (node.is("parenthesized_expression")) return bracketed((*this)(node.child(0)));
    if (node.is("not_operator")) return builtin("not", {node["argument"]});
    if (node.is("unary_operator")) return builtin(text.substr(0, 1), {node["argument"]});
    if (node.is({"binary_operator", "boolean_operator"})) {
      return builtin(sign_between(node["left"], node["right"]), {node["left"], node["right"]});
    }
    if (node.is("comparison_operator")) return comparison(node);
    if (node.is("conditional_expression")) {
      return choose((*this)(node.child(1)), (*this)(node.child(0)), (*this)(node.child(2)));
    }
    if (node.is("attribute")) return attribute(node);
    if (node.is("subscript") && node.child_count() == 2)
      return subscript(node["value"], node["subscript"]);
    if (node.is("call") && node["arguments"].is("argument_list")) return call(node);
    throw BadExpression(tr({"a spec cannot hold '{0}'", "算子规格中不能使用 '{0}'"}, text));
  }

 private:
  std::vector<Value> each(const std::vector<Node>& operands) const {
    std::vector<Value> values;
    values.reserve(operands.size());
    for (const Node operand : operands) values.push_back((*this)(operand));
    return values;
  }

  /// An index or an item of a list, which C++ puts beside an operator where Python does not.
  Value as_operand(Node node) const {
    return node.is("conditional_expression") ? bracketed((*this)(node)) : (*this)(node);
  }

  Value builtin(std::string_view name, const std::vector<Node>& operands) const {
    return apply_builtin(name, each(operands), context_.anchor);
  }

  std::string sign_between(Node left, Node right) const {
    const auto between = syntax::Range{left.range().end, right.range().begin}.in(text_);
    return words_of(between).empty() ? std::string(trim(between)) : joined(words_of(between), " ");
  }

  Value name(const std::string& text) const {
    if (const auto found = context_.names.find(text); found != context_.names.end())
      return found->second;
    if (Value dtype = dtype_value(text); dtype.kind == Kind::dtype) return dtype;
    const auto key = [](const auto& entry) { return entry.first; };
    throw BadExpression(tr({"'{0}' is not one of {1}", "'{0}' 不在以下名称之中：{1}"}, text,
                           joined(context_.names, ", ", key)));
  }

  static Value number(const std::string& text, bool whole) {
    const char* const end = text.data() + text.size();
    std::int64_t integer = 0;
    double real = 0;
    const auto [rest, error] = whole ? std::from_chars(text.data(), end, integer)
                                     : std::from_chars(text.data(), end, real);
    if (rest != end || error != std::errc()) {
      throw BadExpression(tr(
          {"'{0}' is not a plain decimal number of 64 bits", "'{0}' 不是 64 位以内的普通十进制数"},
          text));
    }
    const std::string digits = whole ? std::to_string(integer) : text;
    return {.kind = whole ? Kind::integer : Kind::real,
            .cpp = digits,
            .python = digits,
            .natural = whole};
  }

  static Value string(const std::string& text) {
    if (text.find_first_of("\"'", 1) != text.size() - 1 || text[0] != text.back() ||
        contains(text, "\\")) {
      throw BadExpression(tr({"a string may have no prefix, quote or backslash: {0}",
                              "字符串不能带前缀，也不能含引号或反斜杠：{0}"},
                             text));
    }
    const std::string literal = quoted_text(text.substr(1, text.size() - 2));
    return {Kind::text, literal, literal};
  }

  Value list(Node node) const {
    std::vector<Value> items;
    for (const Node item : node.children()) items.push_back((*this)(item));
    const bool tensors = !items.empty() && items[0].kind == Kind::tensor;
    for (Value& item : items) item = converted(item, tensors ? Kind::tensor : Kind::integer);
    const Kind kind = tensors ? Kind::tensors : Kind::integers;
    return {kind, std::string(cpp_local_type(kind)) + "{" + joined(items, ", ", &Value::cpp) + "}",
            "[" + joined(items, ", ", &Value::python) + "]"};
  }

  Value membership(Node left, Node choices, bool wanted) const {
    if (!choices.is({"list", "tuple"}) || !choices.child(0)) {
      throw BadExpression(
          tr({"'in' needs a list that is written out", "'in' 后面须是直接写出的列表"}));
    }
    std::vector<std::string> cpp, python;
    for (const Node choice : choices.children()) {
      cpp.push_back(apply_builtin("==", {(*this)(left), as_operand(choice)}, context_.anchor).cpp);
      python.push_back((*this)(choice).python);
    }
    return {Kind::boolean, (wanted ? "(" : "!(") + joined(cpp, " || ") + ")",
            (*this)(left).python + (wanted ? " in [" : " not in [") + joined(python) + "]"};
  }

  Value comparison(Node node) const {
    std::vector<Value> links;
    for (Node left = node.child(0); left.next(); left = left.next()) {
      const Node right = left.next();
      const std::string sign = sign_between(left, right);
      if (sign == "in" || sign == "not in") {
        links.push_back(membership(left, right, sign == "in"));
      } else if ((sign == "is" || sign == "is not") && right.is("none")) {
        links.push_back(is_present((*this)(left), sign == "is not"));
      } else {
        links.push_back(builtin(sign, {left, right}));
      }
    }
    return {Kind::boolean, joined(links, " && ", &Value::cpp),
            joined(links, " and ", &Value::python)};
  }

  Value attribute(Node node) const {
    const std::string member(node["attribute"].text());
    if (node["object"].text() == "torch" && dtype_value(member).kind == Kind::dtype)
      return dtype_value(member);
    if (node["object"].text() == "torch_npu") return code_value(member);
    if (const auto known = words_of("shape dtype ndim requires_grad"); !is_among(member, known)) {
      throw BadExpression(
          tr({"'{0}' is not one of the attributes {1}", "'{0}' 不在以下属性之中：{1}"}, member,
             joined(known)));
    }
    return builtin("." + member, {node["object"]});
  }

  Value subscript(Node whole, Node index) const {
    if (!index.is("slice")) {
      if (whole.is("attribute") && whole["attribute"].text() == "shape")
        return builtin(".size", {whole["object"], index});
      return apply_builtin("[]", {(*this)(whole), as_operand(index)}, context_.anchor);
    }
    Value start{Kind::integer, "0", ""}, stop{Kind::integer, "INT64_MAX", ""};
    std::string outside(index.text());
    for (const Node bound : index.children()) {
      (bound.range().begin == index.range().begin ? start : stop) = (*this)(bound);
      outside.replace(bound.range().begin - index.range().begin, bound.range().size(),
                      bound.range().size(), ' ');
    }
    if (trim(outside) != ":") throw BadExpression(tr({"a slice takes no step", "切片不能带步长"}));
    return apply_builtin("[:]", {(*this)(whole), start, stop}, context_.anchor);
  }

  /// The tensor's bytes, as the dtype of a code. An optional code that is None changes nothing.
  static Value typed(const Value& tensor, const Value& code) {
    if (!holds_tensors(tensor.kind) || tensor.retyped)
      throw BadExpression(tr({"typed() takes a tensor and a dtype's code",
                              "typed() 的参数是一个张量和一个数据类型编码"}));
    if (tensor.variable.empty())
      throw BadExpression(tr({"typed() takes a name; put '{0}' in 'let'",
                              "typed() 只接受变量名；请把 '{0}' 写到 'let' 中"},
                             tensor.python));
    Value result = tensor;
    result.retyped = true;
    result.cpp =
        code.optional && !code.has_default ? code.variable : converted(code, Kind::integer).cpp;
    return result;
  }

  static Value overwritten(Value tensor) {
    if (!holds_tensors(tensor.kind) || tensor.variable.empty())
      throw BadExpression(tr({"overwritten() takes a parameter that holds tensors",
                              "overwritten() 的参数须是张量类型的形参"}));
    tensor.overwritten = true;
    return tensor;
  }

  Value call(Node node) const {
    const Node function = node["function"];
    std::vector<Node> operands;
    if (function.is("attribute")) operands.push_back(function["object"]);
    for (const Node argument : node["arguments"].children()) operands.push_back(argument);
    if (function.is("attribute"))
      return builtin("." + std::string(function["attribute"].text()), operands);
    if (!function.is("identifier") || operands.empty())
      throw BadExpression(
          tr({"a spec cannot hold '{0}'", "算子规格中不能使用 '{0}'"}, node.text()));
    if (operands.size() == 2 && function.text() == "value_or")
      return value_or((*this)(operands[0]), (*this)(operands[1]));
    if (operands.size() == 2 && function.text() == "typed")
      return typed((*this)(operands[0]), (*this)(operands[1]));
    if (operands.size() == 1 && function.text() == "overwritten")
      return overwritten((*this)(operands[0]));
    if (is_one_of(function.text(), {"on_chip", "cann_from"})) {
      if (!context_.knows_machine)
        throw BadExpression(
            tr({"{0}() can only be in a call's 'when'", "{0}() 只能用在某个调用的 'when' 中"},
               function.text()));
      return function.text() == "on_chip" ? on_chip(each(operands)) : cann_from(each(operands));
    }
    return builtin(function.text(), operands);
  }

  const Context& context_;
  std::string_view text_;
};

/// A number, a word, a string or a flat list of those. A default goes into Python as it is written.
bool is_literal(std::string_view text) {
  const auto plain = [](std::string_view item) {
    const bool in_quotes = item.size() > 1 && contains("'\"", item.substr(0, 1));
    if (in_quotes)
      return item.find_first_of("'\"\\\n", 1) == item.size() - 1 && item.back() == item.front();
    double number = 0;
    const auto read = std::from_chars(item.data(), item.data() + item.size(), number);
    return is_identifier(item) || (!item.empty() && read.ptr == item.data() + item.size());
  };
  if (!text.starts_with('[') || !text.ends_with(']')) return plain(text);
  return std::ranges::all_of(split_arguments(text.substr(1, text.size() - 2)), plain);
}

Value parameter_value(const Parameter& parameter) {
  const std::string& name = parameter.name;
  Value value{parameter.kind, name, name, name, parameter.optional};
  if (parameter.optional)
    value.cpp += parameter.kind == Kind::tensor ? ".value_or(at::Tensor())" : ".value()";
  if (parameter.kind == Kind::integers || parameter.kind == Kind::tensors) value.cpp += ".vec()";
  if (parameter.kind == Kind::integers && !parameter.optional) value.python = "list(" + name + ")";
  return value;
}

}  // namespace

Context::Context(const syntax::Grammar& grammar, const Schema& schema, const Place& place)
    : python(grammar) {
  for (const Parameter& parameter : schema.parameters) {
    if (is_keyword(parameter.name))
      throw InputError(
          place, tr({"'{0}' is a keyword of C++ or Python", "'{0}' 是 C++ 或 Python 的关键字"},
                    parameter.name));
    Value value = parameter_value(parameter);
    const auto text = parameter.python_default();
    if (text && !is_literal(*parameter.default_value)) {
      throw InputError(
          place, tr({"the default of '{0}' is not a plain literal", "'{0}' 的默认值不是普通字面量"},
                    parameter.name));
    }
    const bool typed = parameter.kind != Kind::other && parameter.kind != Kind::booleans &&
                       parameter.kind != Kind::reals;
    if (text && text != "None" && typed) {
      const Value otherwise = translate({parameter.name, *text, place}, parameter.kind);
      if (parameter.optional) {
        const Value either = value_or(value, otherwise);
        value.cpp = either.cpp;
        value.python = either.python;
        value.has_default = true;
      }
    }
    if (anchor.kind == Kind::none && holds_tensors(parameter.kind) && !parameter.optional) {
      const std::string first = parameter.kind == Kind::tensor ? "" : "[0]";
      anchor = {Kind::tensor, parameter.name + (first.empty() ? "" : ".at(0)"),
                parameter.name + first};
    }
    names[parameter.name] = value;
  }
  if (anchor.kind == Kind::none)
    throw InputError(place, tr({"the schema needs a tensor that is not optional",
                                "schema 中至少要有一个非可选的张量"}));
}

Value Context::translate(const Field& expression, std::optional<Kind> kind) const {
  const std::string subject = expression.name.empty() ? "" : expression.name + ": ";
  try {
    if (expression.text.size() > kLongestExpression)
      throw BadExpression(
          tr({"an expression may have 2000 characters at most", "表达式最长 2000 个字符"}));
    // In brackets it may run over several lines.
    const std::string text = "(" + expression.text + "\n)";
    const syntax::Tree tree(python, text);
    const Node whole = tree.root().child(0).child(0);
    if (tree.first_error() || !whole.is("parenthesized_expression") || whole.text() != text) {
      throw BadExpression(tr({"'{0}' is not one Python expression", "'{0}' 不是单个 Python 表达式"},
                             expression.text));
    }
    const Value value = Translator(*this, text)(whole.child(0));
    return kind ? converted(value, *kind) : value;
  } catch (const BadExpression& error) {
    throw InputError(expression.place, subject + error.what());
  } catch (const std::length_error& error) {
    throw InputError(expression.place, subject + error.what());
  }
}

}  // namespace npuport::opgen
