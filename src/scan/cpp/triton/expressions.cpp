#include <algorithm>
#include <ranges>
#include <utility>

#include "scan/cpp/triton/translator.h"

namespace npuport::scan::triton {
namespace {

/// How tightly an operator binds. 0 for a word that is none.
int precedence(std::string_view sign) {
  int level = 0;
  for (const std::string_view signs : {" || or ", " && and ", " | ", " ^ ", " & ",
                                       " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "}) {
    ++level;
    if (contains(signs, concat({" ", sign, " "}))) return level;
  }
  return 0;
}

constexpr int logical_and = 2;

std::string_view standard_constant(std::string_view name) {
  if (name == "M_PI") return "3.14159265358979323846";
  if (is_one_of(name, {"NULL", "nullptr"})) return "0";
  return {};
}

/// Whether `<T, 2>(` is next, which would also read as two comparisons.
bool is_at_template_call(const Cursor& at) {
  if (at.peek() != "<") return false;
  std::size_t end = 1;
  while (!is_one_of(at.peek(end), {"", ">", ">>", ";", ")", "?", "&&", "||"})) ++end;
  return at.peek(end).starts_with('>') && at.peek(end + 1) == "(";
}

}  // namespace

template <typename Part>
Value Translator::only_if(const Value& condition, Part&& part) {
  masks_.push_back(new_mask(concat({mask(), " & ", condition.code})));
  const std::size_t lines = body_.size();
  Value result = part();
  if (body_.size() == lines) body_.pop_back();  // It touched no memory, and needs no mask.
  masks_.pop_back();
  return result;
}

Value Translator::read(const Value& value) {
  if (value.is(Form::variable)) return value.variable->value;
  if (!value.is(Form::element)) return value;
  // The launch gives memory of `unsigned` as int32.
  const std::string load = concat({"tl.load(", address_of(value), ", ", mask(), ", 0)"});
  const bool is_exact = !value.type.is(Kind::unsigned32) && !value.type.is(Kind::boolean);
  return kept(is_exact ? number(value.type, load, true)
                       : converted(integer(load, true), value.type));
}

Value Translator::assign(const Value& target, const Value& value) {
  const Value given = read(value);
  if (target.is(Form::element)) {
    Value stored = converted(given, target.type);
    write(
        concat({"tl.store(", address_of(target), ", ", for_each_lane(stored), ", ", mask(), ")"}));
    return stored;
  }
  if (!target.choice.empty()) {
    Value once = kept(given);
    only_if(target.choice[0], [&] { return assign(target.choice[1], once); });
    only_if(unary("!", target.choice[0]), [&] { return assign(target.choice[2], once); });
    return once;
  }
  if (!target.is(Form::variable)) at_.fail();
  assigned_.insert(target.variable->id);
  Value& own = target.variable->value;
  std::string code;
  if (own.is(Form::pointer)) {
    if (own.base.empty()) own.base = given.base;
    if (!given.is(Form::pointer) || given.base != own.base) at_.fail();
    code = concat({"tl.cast(", given.code, ", tl.int64)"});
  } else {
    code = converted(given, own.type).code;
  }
  write(concat({own.code, " = tl.where(", mask(), ", ", code, ", ", own.code, ")"}));
  return target;
}

Value Translator::condition(const Value& value) {
  const Value known = read(value);
  if (!known.is(Form::pointer)) return truth_of(known);
  if (known.base.empty() || contains(known.base, "scratch<")) at_.fail();
  const Type boolean = builtin_type("bool").value_or(Type{});
  return from_outside(concat({"(", known.base, " != nullptr)"}), "is_given", boolean);
}

Value Translator::cast(const Value& value, const Type& to) {
  Value known = read(value);
  if (to.is_reference) at_.fail();
  if (!to.is_pointer) return to.cpp == "void" ? Value{} : converted(known, to);
  if (!known.is(Form::pointer) || to.cpp.empty()) at_.fail();
  known.strides.clear();
  if (known.type.cpp == to.cpp) return known;
  const bool is_dynamic = contains(known.base, "dynamic_scratch<");
  if (known.code != "0" || (contains(known.base, "scratch<") && !is_dynamic))
    throw Untranslatable{concat({"(", to.cpp, "*)"})};
  return from_outside(is_dynamic ? concat({"npu_port::dynamic_scratch<", to.cpp, ">()"})
                                 : concat({"(", to.cpp, "*)", known.base}),
                      "", to);
}

Value Translator::index(const Value& indexed, const Value& position) {
  Value array = read(indexed);
  if (array.is(Form::address) && position.code == "0")
    return {.form = Form::variable, .variable = array.variable};
  if (array.is(Form::object)) array = member(array, "data");
  if (!array.is(Form::pointer)) at_.fail();
  std::vector<std::string> strides = std::exchange(array.strides, {});
  Value steps = read(position);
  if (!strides.empty()) {
    if (strides.front() != "1")
      steps = binary("*", steps, number({.kind = Kind::unknown}, strides.front(), false));
    strides.erase(strides.begin());
  }
  Value result = steps.code == "0" ? array : binary("+", array, steps);
  result.strides = std::move(strides);
  if (result.strides.empty()) result.form = Form::element;
  return result;
}

Value Translator::member(const Value& object, std::string_view name) {
  if (!object.is(Form::object)) throw Untranslatable{concat({".", name})};
  if (const std::string_view type = object.type.cpp; contains(type, "PackedTensorAccessor")) {
    // Its first two template arguments: the elements' type, and the rank.
    const Code code = visible_.expanded(
        type.substr(type.find('<') == std::string_view::npos ? 0 : type.find('<')));
    const std::vector<Code> given = list_items(code);
    if (given.size() < 2 || given[1][0].size() != 1 || !is_digits(given[1][0])) at_.fail();
    const Type whole = builtin_type(contains(type, "Accessor32") ? "int" : "long").value_or(Type{});
    if (name != "data") {
      const std::vector<Value> axis = call_arguments();
      if (!is_one_of(name, {"size", "stride"}) || axis.size() != 1 || !is_digits(axis[0].code))
        at_.fail();
      return from_outside(concat({object.cpp, ".", name, "(", axis[0].code, ")"}), name, whole);
    }
    Type pointer = type_in(given[0]);
    pointer.is_pointer = true;
    Value array = from_outside(object.cpp + ".data()", name, pointer);
    for (int axis = 0; axis < std::stoi(given[1][0]); ++axis) {
      const std::string stride = concat({object.cpp, ".stride(", std::to_string(axis), ")"});
      array.strides.push_back(from_outside(stride, "stride", whole).code);
    }
    return array;
  }
  if (const auto* fields = project_.fields_of(after_last(object.type.cpp, ':'))) {
    for (const scan::Variable& field : *fields) {
      if (field.name != name) continue;
      const Type type = type_in(visible_.expanded(field.type));
      return from_outside(concat({object.cpp, ".", name}), name, type);
    }
  }
  throw Untranslatable{concat({object.cpp, ".", name})};
}

Value Translator::expression() {
  Value value = assignment();
  while (at_.take(",")) value = assignment();
  return value;
}

Value Translator::assignment() {
  const Deeper deeper(*this);
  Value left = operation(1);
  if (at_.take("?")) {
    const Value holds = kept(condition(left));
    const auto loaded = [&](const Value& value) {
      return value.is(Form::element) ? read(value) : value;
    };
    const Value first = only_if(holds, [&] { return loaded(expression()); });
    at_.expect(":");
    const Value second = only_if(unary("!", holds), [&] { return loaded(assignment()); });
    Value result = selected(holds, read(first), read(second));
    result.choice = first.is(Form::variable) && second.is(Form::variable)
                        ? std::vector{holds, first, second}
                        : std::vector<Value>();
    return result;
  }
  const std::string_view sign = at_.peek();
  if (!sign.ends_with('=') || precedence(sign) != 0) return left;
  at_.next();
  const Value right = read(assignment());
  return assign(left,
                sign == "=" ? right : binary(sign.substr(0, sign.size() - 1), read(left), right));
}

Value Translator::operation(int lowest) {
  const Deeper deeper(*this);
  Value left = prefixed();
  for (int level = precedence(at_.peek()); level >= lowest; level = precedence(at_.peek())) {
    const std::string_view sign = at_.next();
    if (level <= logical_and) {
      Value first = condition(left);
      const bool is_and = level == logical_and;
      const std::size_t lines = body_.size();
      const Value second = only_if(is_and ? first : unary("!", first),
                                   [&] { return condition(operation(level + 1)); });
      if (body_.size() > lines) {  // The right side may have changed what the left one reads.
        first = kept(first);
        std::rotate(body_.begin() + static_cast<std::ptrdiff_t>(lines), body_.end() - 1,
                    body_.end());
      }
      left = number(first.type, concat({"(", first.code, is_and ? " & " : " | ", second.code, ")"}),
                    first.varies || second.varies);
      continue;
    }
    const Value first = read(left), second = read(operation(level + 1));
    if (first.is(Form::pointer) && is_one_of(sign, {"==", "!="}) && second.is_literal &&
        second.code == "0") {
      left = sign == "!=" ? condition(first) : unary("!", condition(first));
    } else {
      left = binary(sign, first, second);
    }
    if (left.code.size() > 200) left = kept(left);
  }
  return left;
}

Value Translator::prefixed() {
  const Deeper deeper(*this);
  const std::string_view sign = at_.peek();
  if (is_one_of(sign, {"-", "+", "~", "!", "not", "*", "&", "++", "--"})) {
    at_.next();
    Value operand = prefixed();
    if (sign == "*") return index(operand, literal("0"));
    if (is_one_of(sign, {"!", "not"})) return unary("!", condition(operand));
    if (sign.size() == 2)
      return assign(operand, binary(sign.substr(1), read(operand), literal("1")));
    if (sign != "&") return unary(sign, read(operand));
    if (!operand.is(Form::element) && !operand.is(Form::variable)) at_.fail();
    operand.form = operand.is(Form::element) ? Form::pointer : Form::address;
    return operand;
  }
  if (const Cursor start = at_; at_.take("(")) {
    if (const std::optional<Type> base = base_type(); base && !base->is(Kind::other)) {
      const Type type = with_declarator(*base);
      if (at_.take(")")) return cast(prefixed(), type);
    }
    at_ = start;
  }
  return postfixed();
}

Value Translator::postfixed() {
  Value value = primary();
  while (true) {
    if (at_.take("[")) {
      const Value position = read(expression());
      at_.expect("]");
      value = index(value, position);
    } else if (at_.take(".")) {
      value = member(value, at_.next());
    } else if (is_one_of(at_.peek(), {"++", "--"})) {
      const std::string_view sign = at_.next().substr(1);
      const Value before = at_.peek() == ";" ? read(value) : kept(read(value));
      assign(value, binary(sign, before, literal("1")));
      value = before;
    } else {
      return value;
    }
  }
}

Value Translator::primary() {
  if (at_.take("(")) {
    Value inner = expression();
    at_.expect(")");
    return inner;
  }
  if (is_one_of(at_.peek(), {"static_cast", "reinterpret_cast", "const_cast"})) {
    at_.next();
    const Code angled = at_.group();
    if (angled.size() < 3) at_.fail();
    const Type type = type_in({angled.begin() + 1, angled.end() - 1});
    return cast(primary(), type);
  }
  const Cursor start = at_;
  if (const std::optional<Type> type = base_type(); type && at_.peek() == "(")
    return cast(primary(), *type);
  at_ = start;
  at_.take("::");
  return is_name(at_.peek()) ? named_value() : literal(at_.next());
}

Value Translator::named_value() {
  std::string_view name = at_.next();
  for (const Scope& each : functions_.back().scopes | std::views::reverse) {
    if (const auto found = each.values.find(name); found != each.values.end()) return found->second;
  }
  if (is_one_of(name, {"threadIdx", "blockIdx", "blockDim", "gridDim"}))
    return built_in_index(name);
  if (is_one_of(name, {"true", "false"})) return truth_of(literal(name == "true" ? "1" : "0"));
  if (name == "sizeof") {
    const Code group = at_.group();
    const Type type = type_in({group.begin() + 1, group.end()});
    if (type.cpp.empty() || type.is_pointer || type.is(Kind::other)) throw Untranslatable{"sizeof"};
    return from_outside(concat({"sizeof(", type.cpp, ")"}), "size",
                        builtin_type("long").value_or(type));
  }
  if (!standard_constant(name).empty()) return literal(standard_constant(name));

  std::string cpp(name);
  while (at_.take("::")) cpp += concat({"::", name = at_.next()});
  if (name == "numeric_limits") {
    const Code angled = at_.group();
    const Type type = type_in({angled.begin() + 1, angled.end()});
    at_.expect("::");
    name = at_.next();
    if (type.cpp.empty() || at_.group().size() != 2) at_.fail();
    return from_outside(concat({"std::numeric_limits<", type.cpp, ">::", name, "()"}), name, type);
  }
  const Code templates = at_.peek() == "<" && visible_.function(name) ? at_.group() : Code{};
  if (at_.peek() == "(") return call(name, templates);
  // A constant of the file's or of a header's. An array or a struct is none that a launch can pass.
  if (is_one_of(at_.peek(), {"[", ".", "->", "{"}) || name == "warpSize" ||
      name.starts_with("__") || name.starts_with("CUDA") || find_type(cpp) ||
      is_at_template_call(at_))
    throw Untranslatable{cpp};
  return from_outside(cpp, name, {.kind = Kind::unknown});
}

}  // namespace npuport::scan::triton
