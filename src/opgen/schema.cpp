#include "opgen/schema.h"

#include <charconv>
#include <utility>

#include "base/language.h"
#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

/// The parts of "Tensor?[2]?".
struct TypeParts {
  std::string_view base;
  bool optional_items = false;
  bool list = false;
  std::string_view length;
};

TypeParts parts_of(std::string_view type) {
  TypeParts parts{type.substr(0, type.find_first_of("?["))};
  if (const auto open = type.find('['); open != type.npos) {
    parts.list = true;
    parts.optional_items = contains(type, "?[");
    parts.length = type.substr(open + 1, type.find(']', open) - open - 1);
  }
  return parts;
}

bool is_type(std::string_view type) {
  static const auto bases = words_of(
      "Tensor int SymInt float bool str Scalar ScalarType Generator Layout Device MemoryFormat "
      "Dimname Storage Stream QScheme DeviceIndex SymBool");
  const TypeParts parts = parts_of(type);
  if (type.ends_with('?')) type.remove_suffix(1);
  const std::string list = (parts.optional_items ? "?[" : "[") + std::string(parts.length) + "]";
  return is_among(parts.base, bases) && parts.length.size() < 3 &&
         parts.length.find_first_not_of("0123456789") == type.npos &&
         type == std::string(parts.base) + (parts.list ? list : "");
}

Parameter read_parameter(std::string_view text, const Place& place) {
  Parameter parameter;
  const std::string whole(text);
  if (const auto equals = text.find('='); equals != text.npos) {
    parameter.default_value = trim(text.substr(equals + 1));
    text = trim(text.substr(0, equals));
  }
  std::string declaration(text);
  if (const auto open = text.find('('), close = text.find(')');
      open < close && close != text.npos) {
    parameter.alias = text.substr(open + 1, close - open - 1);
    declaration.erase(open, close + 1 - open);
  }
  const auto blank = std::min(declaration.find(' '), declaration.size());
  parameter.type = declaration.substr(0, blank);
  parameter.name = trim(std::string_view(declaration).substr(blank));
  if (!is_type(parameter.type) || !(parameter.name.empty() || is_identifier(parameter.name)) ||
      parameter.default_value == "") {
    throw InputError(place, tr({"'{0}' is not a torch type with a name, such as 'int dim=0'",
                                "'{0}' 不是“torch 类型加参数名”的形式，如 'int dim=0'"},
                               whole));
  }
  const TypeParts parts = parts_of(parameter.type);
  const std::string base(parts.base == "SymInt" ? "int" : parts.base);
  parameter.kind = parts.optional_items ? Kind::other : kind_named(parts.list ? base + "[]" : base);
  parameter.optional = parameter.type.ends_with('?');
  return parameter;
}

std::string parameter_text(const Parameter& parameter) {
  std::string text = parameter.type;
  if (!parameter.alias.empty()) {
    text.insert(parts_of(text).base.size(), "(" + parameter.alias + ")");
  }
  if (!parameter.name.empty()) text += " " + parameter.name;
  return parameter.default_value ? text + "=" + *parameter.default_value : text;
}

template <class Show>
std::string parameter_list(const std::vector<Parameter>& parameters, const Show& show) {
  std::vector<std::string> pieces;
  for (const Parameter& parameter : parameters) {
    if (parameter.keyword_only && !is_among("*", pieces)) pieces.emplace_back("*");
    pieces.push_back(show(parameter));
  }
  return joined(pieces);
}

std::string cpp_base(std::string_view base, bool symbolic) {
  if (base == "SymInt" && symbolic) return "c10::SymInt";
  if (base == "int" || base == "SymInt") return "int64_t";
  if (base == "float") return "double";
  if (base == "bool") return "bool";
  return base == "str" ? "c10::string_view" : "at::" + std::string(base);
}

}  // namespace

std::string Parameter::cpp_type(bool symbolic) const {
  const TypeParts parts = parts_of(type);
  std::string cpp = cpp_base(parts.base, symbolic);
  if (parts.optional_items) return "const c10::List<c10::optional<" + cpp + ">>&";
  if (kind == Kind::integers) {
    if (cpp == "int64_t") return optional ? "at::OptionalIntArrayRef" : "at::IntArrayRef";
    return optional ? "at::OptionalSymIntArrayRef" : "c10::SymIntArrayRef";
  }
  if (parts.list) {
    cpp = kind == Kind::tensors    ? "at::TensorList"
          : kind == Kind::booleans ? "std::array<bool, " + std::string(parts.length) + ">"
                                   : "at::ArrayRef<" + cpp + ">";
  }
  if (kind == Kind::tensor && mutated() && !optional) return "at::Tensor&";
  if (optional) cpp = "c10::optional<" + cpp + ">";
  return kind == Kind::tensor || kind == Kind::scalar ? "const " + cpp + "&" : cpp;
}

std::optional<std::string> Parameter::python_default() const {
  if (!default_value || default_value == "None") return default_value;
  const TypeParts parts = parts_of(type);
  if (parts.list && !default_value->starts_with('[')) {
    std::size_t length = 0;
    std::from_chars(parts.length.data(), parts.length.data() + parts.length.size(), length);
    return "[" + joined(std::vector(length, *default_value)) + "]";
  }
  if (kind == Kind::dtype || kind == Kind::other) return "torch." + *default_value;
  return default_value == "Mean" ? "1" : default_value;
}

std::string Schema::text() const {
  const std::string listed = joined(results, ", ", parameter_text);
  return full_name() + "(" + parameter_list(parameters, parameter_text) + ") -> " +
         (results.size() == 1 ? listed : "(" + listed + ")");
}

std::string Schema::cpp_name(bool symbolic) const {
  const auto is_out = [](const Parameter& p) { return p.keyword_only && p.mutated(); };
  return name + (std::ranges::any_of(parameters, is_out) ? "_out" : "") +
         (symbolic ? "_symint" : "");
}

std::string Schema::cpp_result() const {
  const std::string listed = joined(results, ", ", [](const Parameter& result) {
    const TypeParts parts = parts_of(result.type);
    const std::string base = cpp_base(parts.base, /*symbolic=*/false);
    return parts.list ? "std::vector<" + base + ">" : result.mutated() ? base + "&" : base;
  });
  return results.empty() ? "void" : results.size() == 1 ? listed : "std::tuple<" + listed + ">";
}

std::string Schema::python_parameters() const {
  return parameter_list(parameters, [](const Parameter& parameter) {
    const auto value = parameter.python_default();
    return value ? parameter.name + "=" + *value : parameter.name;
  });
}

Schema read_schema(std::string_view text, const Place& place) {
  const auto open = text.find('(');
  const auto close = open == text.npos ? open : closing_bracket(text, open);
  std::string_view after = close == text.npos ? "" : trim(text.substr(close + 1));
  const std::string_view name = trim(text.substr(0, open));
  const auto dot = std::min(name.find('.'), name.size());
  Schema schema{std::string(name.substr(0, dot)),
                std::string(name.substr(std::min(dot + 1, name.size())))};
  if (!after.starts_with("->") || after.size() == 2 || !is_identifier(schema.name) ||
      (dot < name.size() && !is_identifier(schema.overload))) {
    throw InputError(place, tr({"a schema has the form 'name(Tensor x, int dim=0) -> Tensor'",
                                "schema 的形式应为 'name(Tensor x, int dim=0) -> Tensor'"}));
  }

  bool keyword_only = false;
  for (const std::string_view piece : split_arguments(text.substr(open + 1, close - open - 1))) {
    if (piece == "*") {
      keyword_only = true;
      continue;
    }
    Parameter parameter = read_parameter(piece, place);
    if (parameter.name.empty() || find_named(schema.parameters, parameter.name)) {
      throw InputError(place,
                       tr({"'{0}' needs a name of its own", "'{0}' 需要一个不重复的名称"}, piece));
    }
    parameter.keyword_only = keyword_only;
    schema.parameters.push_back(std::move(parameter));
  }

  after = trim(after.substr(2));
  if (after.starts_with('(') && after.ends_with(')')) after = after.substr(1, after.size() - 2);
  for (const auto piece : split_arguments(after)) {
    schema.results.push_back(read_parameter(piece, place));
  }
  return schema;
}

}  // namespace npuport::opgen
