#include "scan/cpp/triton/values.h"

#include <charconv>

#include "base/text.h"
#include "chips/table.h"
#include "scan/cpp/triton/source.h"

namespace npuport::scan::triton {
namespace {

using Kind = Type::Kind;
using Form = Value::Form;

const chips::Row* row_naming(std::string_view table, std::string_view name) {
  for (const chips::Row& row : chips::Table::get(table).rows()) {
    if (contains(concat({" ", row.key(), " "}), concat({" ", name, " "}))) return &row;
  }
  return nullptr;
}

Type named(std::string_view words) { return builtin_type(words).value_or(Type{}); }

void require_number(const Value& value, std::string_view use) {
  if (!value.is(Form::number))
    throw Untranslatable{value.cpp.empty() ? std::string(use) : value.cpp};
}

/// C++ computes on nothing narrower than an int.
Value promoted(const Value& value) {
  const bool is_narrow = value.type.is(Kind::boolean) ||
                         is_one_of(value.type.dtype, {"tl.int8", "tl.uint8", "tl.int16"});
  return is_narrow ? converted(value, named("int")) : value;
}

/// The type in which C++ computes on these two.
Type common_type(const Type& a, const Type& b) {
  if (a.kind == b.kind && a.dtype == b.dtype) return a;
  const auto either = [&](auto&& holds) { return holds(a) || holds(b); };
  if (either([](const Type& t) { return t.dtype == "tl.float32"; })) return named("float");
  if (either([](const Type& t) { return t.is(Kind::floating); })) return {.kind = Kind::floating};
  if (either([](const Type& t) { return t.is(Kind::unknown); })) return {.kind = Kind::unknown};
  if (either([](const Type& t) { return t.is(Kind::integer) && t.dtype == "tl.int64"; }))
    return named("long");
  return named(either([](const Type& t) { return t.is(Kind::unsigned32); }) ? "unsigned" : "int");
}

/// Makes two operands alike, where Triton's own promotion would differ from C++'s.
Type balance(Value& left, Value& right) {
  left = promoted(left);
  right = promoted(right);
  Type type = common_type(left.type, right.type);
  const bool is_wide = type.dtype == "tl.int64";
  for (Value* operand : {&left, &right}) {
    // Triton gives a Python number its neighbour's type, and computes on two as Python does.
    const bool is_bare = operand->is_literal && (left.is_literal == right.is_literal ||
                                                 type.dtype.empty() || type.is(Kind::unknown));
    if (is_wide) *operand = converted(*operand, type);
    if (is_bare && operand->is_literal) {
      operand->code = concat({"tl.cast(", operand->code, ", ", operand->type.dtype, ")"});
      operand->is_literal = false;
      if (!type.dtype.empty()) break;
    }
  }
  return type;
}

Value moved(std::string_view sign, Value pointer, const Value& distance) {
  require_number(distance, sign);
  if (!is_one_of(sign, {"+", "-"}) || pointer.strides.size() > 1)
    throw Untranslatable{concat({"pointer ", sign})};
  const std::string steps = promoted(distance).code;
  pointer.code = pointer.code == "0" && sign == "+"
                     ? steps
                     : concat({"(", pointer.code, " ", sign, " ", steps, ")"});
  pointer.varies |= distance.varies;
  return pointer;
}

std::string wrapped_to_32_bits(std::string_view code) {
  return concat({"(", code, " & 0xFFFFFFFF)"});
}

}  // namespace

std::optional<Type> builtin_type(std::string_view words) {
  const chips::Row* row = row_naming("scan/triton_types", replaced(words, " ", "+"));
  if (!row) return std::nullopt;
  const std::string_view kind = (*row)["kind"];
  return Type{.kind = kind == "boolean"    ? Kind::boolean
                      : kind == "integer"  ? Kind::integer
                      : kind == "unsigned" ? Kind::unsigned32
                                           : Kind::floating,
              .dtype = concat({"tl.", (*row)["dtype"]}),
              .cpp = std::string(words)};
}

Value number(Type type, std::string code, bool varies) {
  type.is_pointer = type.is_reference = false;
  return {.form = Form::number, .type = std::move(type), .code = std::move(code), .varies = varies};
}

Value integer(std::string code, bool varies) {
  return number(named("int"), std::move(code), varies);
}

Value literal(std::string_view word) {
  // Within a number, an apostrophe only parts its digits.
  if (word.starts_with('\'')) {
    if (word.size() != 3) throw Untranslatable{std::string(word)};
    return literal(std::to_string(static_cast<unsigned char>(word[1])));
  }
  const std::string text = lower(replaced(word, "'", ""));
  const bool is_hex = text.starts_with("0x");
  Value value;
  if (!is_hex && text.find_first_of(".e") != std::string::npos) {
    const std::string digits = text.substr(0, text.find_last_not_of("fl") + 1);
    double parsed = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), parsed).ptr !=
        digits.data() + digits.size())
      throw Untranslatable{std::string(word)};
    value = number(named("float"), digits, false);
    // Triton would make a float64 of a number that float32 has only as a subnormal, or not at all.
    if (parsed > 3.402823466e38)
      value.code = parsed > 3.4028236e38 ? "float('inf')" : "3.402823466e38";
    if (parsed != 0 && parsed < 1.17549436e-38) value.code = "1.17549436e-38";
  } else {
    const char* const end = text.data() + text.size();
    const int radix = is_hex ? 16 : text.starts_with('0') ? 8 : 10;
    std::uint64_t parsed = 0;
    const auto [rest, error] = std::from_chars(text.data() + (is_hex ? 2 : 0), end, parsed, radix);
    const std::string_view suffix(rest, end);
    if (error != std::errc() || suffix.find_first_not_of("ul") != std::string_view::npos)
      throw Untranslatable{std::string(word)};
    const bool is_unsigned = contains(suffix, "u") || (radix != 10 && parsed >> 31 != 0);
    const bool is_long = contains(suffix, "l") || parsed >> (is_unsigned ? 32 : 31) != 0;
    value = number(named(is_long       ? "long"
                         : is_unsigned ? "unsigned"
                                       : "int"),
                   std::to_string(static_cast<std::int64_t>(parsed)), false);
    if (is_long || is_unsigned) {
      value.code = concat({"tl.full([], ", value.code, ", tl.int64)"});
      value.cpp = word;
      return value;
    }
  }
  value.cpp = word;
  value.is_literal = true;
  return value;
}

Value converted(Value value, const Type& to) {
  require_number(value, to.cpp);
  if (!to.is(Kind::automatic)) value.is_index = false;
  if (to.is(Kind::boolean)) return truth_of(value);
  if (to.is(Kind::other) || to.is(Kind::nothing)) throw Untranslatable{to.cpp};
  const bool is_same = value.type.kind == to.kind && value.type.dtype == to.dtype;
  if (to.dtype.empty() || (is_same && !value.is_literal)) return value;

  const bool widens = value.type.is(Kind::unsigned32) && to.dtype == "tl.int64";
  Value result =
      number(to, widens ? value.code : concat({"tl.cast(", value.code, ", ", to.dtype, ")"}),
             value.varies);
  if (to.is(Kind::unsigned32)) result.code = wrapped_to_32_bits(result.code);
  if (!value.cpp.empty() && !to.cpp.empty())
    result.cpp = concat({"((", to.cpp, ")", value.cpp, ")"});
  return result;
}

Value truth_of(const Value& value) {
  require_number(value, "if");
  if (value.type.is(Kind::boolean) && !value.is_literal) return value;
  const std::string code =
      value.is_literal ? converted(promoted(value), named("float")).code : value.code;
  Value result = number(named("bool"), concat({"(", code, " != 0)"}), value.varies);
  result.cpp = value.cpp.empty() ? "" : concat({"bool(", value.cpp, ")"});
  return result;
}

std::string for_each_lane(const Value& value) {
  if (value.varies) return value.code;
  const std::string code = value.is_literal ? converted(value, value.type).code : value.code;
  return concat({"tl.broadcast_to(", code, ", [LANES])"});
}

Value unary(std::string_view sign, const Value& operand) {
  require_number(operand, sign);
  Value result = sign == "!" ? truth_of(operand) : promoted(operand);
  if (sign != "+") result.code = concat({"(", sign == "-" ? "-" : "~", result.code, ")"});
  if (result.type.is(Kind::unsigned32)) result.code = wrapped_to_32_bits(result.code);
  if (!result.cpp.empty()) result.cpp = concat({"(", sign, result.cpp, ")"});
  return result;
}

Value binary(std::string_view sign, Value left, Value right) {
  if (left.is(Form::pointer)) return moved(sign, std::move(left), right);
  if (right.is(Form::pointer) && sign == "+") return moved(sign, std::move(right), left);
  require_number(left, sign);
  require_number(right, sign);
  const std::string cpp = left.cpp.empty() || right.cpp.empty()
                              ? ""
                              : concat({"(", left.cpp, " ", sign, " ", right.cpp, ")"});
  const auto is_int = [](const Value& value) { return promoted(value).type.dtype == "tl.int32"; };
  const bool is_index = (left.is_index || (right.is_index && !is_one_of(sign, {"<<", ">>"}))) &&
                        is_int(left) && is_int(right);
  // Both have the bits of the unsigned numbers, so only their order can differ.
  if (is_index && is_one_of(sign, {"<", ">", "<=", ">="})) {
    left = converted(left, named("long"));
    right = converted(right, named("long"));
    for (Value* operand : {&left, &right}) operand->code = wrapped_to_32_bits(operand->code);
  }
  // A shift has the type of its left side.
  if (is_one_of(sign, {"<<", ">>"})) right = converted(promoted(right), promoted(left).type);
  const Type type = balance(left, right);

  const bool compares = is_one_of(sign, {"<", ">", "<=", ">=", "==", "!="});
  const bool is_whole = !type.is(Kind::floating) && !type.is(Kind::unknown);
  const std::string_view written = sign == "/" && is_whole ? "//" : sign;
  std::string code = concat({"(", left.code, " ", written, " ", right.code, ")"});
  if (sign == "/" && type.is(Kind::unknown))
    code = concat({"divide(", left.code, ", ", right.code, ")"});
  if (type.is(Kind::unsigned32) && is_one_of(sign, {"+", "-", "*", "<<"}))
    code = wrapped_to_32_bits(code);
  Value result = number(compares ? named("bool") : type, code, left.varies || right.varies);
  // Triton may compute a type that is not known here in a wider one.
  if (result.type.is(Kind::unknown) || (sign == "/" && !is_whole && type.dtype != "tl.float32"))
    result.type.dtype.clear();
  result.cpp = cpp;
  result.is_index = is_index && !compares;
  return result;
}

Value selected(const Value& condition, Value first, Value second) {
  const bool are_pointers = first.is(Form::pointer) && second.is(Form::pointer);
  if (are_pointers && first.base == second.base) {
    for (Value* each : {&first, &second})
      each->code = concat({"tl.cast(", each->code, ", tl.int64)"});
  } else {
    require_number(first, "?:");
    require_number(second, "?:");
    const bool are_truths = first.type.is(Kind::boolean) && second.type.is(Kind::boolean);
    if (!are_truths) first.type = balance(first, second);
    if (first.type.is(Kind::floating) && first.type.dtype.empty()) first.type.kind = Kind::unknown;
  }
  first.code = concat({"tl.where(", condition.code, ", ", first.code, ", ", second.code, ")"});
  const bool is_known = !condition.cpp.empty() && !first.cpp.empty() && !second.cpp.empty();
  first.cpp =
      is_known ? concat({"(", condition.cpp, " ? ", first.cpp, " : ", second.cpp, ")"}) : "";
  first.varies |= condition.varies || second.varies;
  first.is_literal = false;
  return first;
}

bool mathematics_has(std::string_view name) {
  return row_naming("scan/triton_math", name) != nullptr;
}

Value mathematics(std::string_view name, std::vector<Value> arguments) {
  const chips::Row* row = row_naming("scan/triton_math", name);
  if (!row) throw Untranslatable{std::string(name)};
  std::string code((*row)["triton"]);
  const bool keeps_type = (*row)["result"] == "same";
  for (const Value& argument : arguments) require_number(argument, name);
  Type type = named(keeps_type ? "int" : (*row)["result"]);
  if (keeps_type && !arguments.empty()) {
    arguments[0] = promoted(arguments[0]);
    type = arguments.size() == 2 ? balance(arguments[0], arguments[1]) : arguments[0].type;
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string mark = concat({"$", std::to_string(i + 1)});
    if (!contains(code, mark)) throw Untranslatable{std::string(name)};
    code = replaced(code, mark,
                    for_each_lane(converted(arguments[i], keeps_type ? type : named("float"))));
  }
  if (contains(code, "$")) throw Untranslatable{std::string(name)};
  return number(type, code, true);
}

}  // namespace npuport::scan::triton
