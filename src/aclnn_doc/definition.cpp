#include "aclnn_doc/definition.h"

#include <cstdlib>
#include <map>
#include <utility>

#include "aclnn_doc/lexical.h"
#include "aclnn_doc/parsed.h"
#include "base/language.h"
#include "base/text.h"
#include "chips/dtype.h"

namespace npuport::aclnn_doc {
namespace {

using syntax::Node;
using Constants = std::map<std::string_view, std::string_view>;

/// "Input" for both `this->Input(...)` and `Input(...)`.
std::string_view method_of(Node call) {
  const Node function = call["function"];
  return function.is("field_expression") ? function["field"].text() : function.text();
}

/// The call that is chained onto this one.
Node next_in_chain(Node call) {
  const Node access = call.parent();
  return access.is("field_expression") && access.field() == "function" ? access.parent() : Node();
}

std::string_view resolved(Node argument, const Constants& constants) {
  const auto found = constants.find(argument.text());
  return found == constants.end() ? argument.text() : found->second;
}

std::optional<std::string> schema_literal(std::string_view code, Kind kind) {
  if (kind == Kind::text)
    return code.starts_with('"') ? std::optional<std::string>(code) : std::nullopt;
  if (code == "true" || code == "false") return code == "true" ? "True" : "False";
  if (code.size() > 1 && code.starts_with('{') && code.ends_with('}')) {
    std::vector<std::string> items;
    for (const auto item : split_arguments(code.substr(1, code.size() - 2))) {
      const auto literal = item.starts_with('{') ? std::nullopt : schema_literal(item, Kind::real);
      if (!literal) return std::nullopt;
      items.push_back(*literal);
    }
    return "[" + joined(items) + "]";
  }
  if (code == "INT64_MAX") return "9223372036854775807";
  const std::string number(code.substr(0, code.find_last_not_of("fFlLuU") + 1));
  char* end = nullptr;
  (void)std::strtod(number.c_str(), &end);
  return !number.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

void read_setting(Node call, const Constants& constants, Port& port) {
  constexpr std::pair<std::string_view, Kind> types[] = {
      {"Int", Kind::integer},       {"Float", Kind::real},       {"Bool", Kind::boolean},
      {"String", Kind::text},       {"ListInt", Kind::integers}, {"ListFloat", Kind::reals},
      {"ListBool", Kind::booleans}, {"ListListInt", Kind::other}};
  const std::string_view method = method_of(call);
  const std::string_view value = resolved(call["arguments"].child(0), constants);
  if (method == "ParamType" || method == "AttrType") {
    port.optional |= value.ends_with("OPTIONAL");
    if (value.ends_with("DYNAMIC")) port.kind = Kind::tensors;
  } else if (method == "DataType" || method == "DataTypeList") {
    for (const std::string_view word : words_of(value)) {
      const chips::Dtype* dtype = word.starts_with("DT_") ? chips::Dtype::spelled(word) : nullptr;
      if (dtype && !is_among(dtype->name, port.dtypes)) port.dtypes.emplace_back(dtype->name);
    }
  }
  for (const auto& [name, kind] : types) {
    if (method != name) continue;
    port.kind = kind;
    port.default_value = schema_literal(value, kind);
  }
}

/// The name in `Input("x")`, or those that a loop over an array gives it.
std::vector<std::string> port_names(Node call, const Constants& constants) {
  const Node argument = call["arguments"].child(0);
  const Node loop = call.ancestor({"for_range_loop"});
  const bool looped = loop && is_among(argument.text(), words_of(loop["declarator"].text()));
  const auto pieces = split(resolved(looped ? loop["right"] : argument, constants), '"');
  std::vector<std::string> names;
  for (std::size_t i = 1; i < pieces.size(); i += 2) names.emplace_back(pieces[i]);
  return names;
}

std::string_view family_of(std::string_view configuration) {
  for (const chips::Chip& chip : chips::all_chips()) {
    if (is_among(unquote(configuration), chip.def_names())) return chip.name;
  }
  return {};
}

}  // namespace

Definition read_definition(const std::string& file, std::string_view text,
                           const syntax::Grammar& cpp) {
  const Parsed parsed({file}, text, cpp);
  parsed.require_well_formed("C++");

  Definition definition;
  Constants constants;
  for (const Node node : parsed.root().walk()) {
    if (node.is("init_declarator")) {
      const std::string_view name = node["declarator"].text();
      const auto words = words_of(name.substr(0, name.find('[')));
      if (!words.empty()) constants[words.back()] = node["value"].text();
    }
    if (node.is("preproc_def")) constants[node["name"].text()] = trim(node["value"].text());
    if (node.is("base_class_clause") && contains(node.text(), "OpDef") && definition.name.empty()) {
      definition.name = node.parent()["name"].text();
      definition.place = parsed.place(node);
    }
  }
  if (definition.name.empty())
    throw InputError({file}, tr({"no class here derives from OpDef", "这里没有继承自 OpDef 的类"}));

  for (const Node call : parsed.root().walk()) {
    if (!call.is("call_expression")) continue;
    const std::string_view method = method_of(call);
    const std::string_view first = resolved(call["arguments"].child(0), constants);
    if (const std::string family(family_of(first)); method == "AddConfig" && !family.empty()) {
      if (!is_among(family, definition.chips)) definition.chips.push_back(family);
    }
    if (method != "Input" && method != "Output" && method != "Attr") continue;

    const auto role = method == "Input"    ? Port::Role::input
                      : method == "Output" ? Port::Role::output
                                           : Port::Role::attribute;
    for (const std::string& name : port_names(call, constants)) {
      // A chip's configuration states a port again, with its own dtypes.
      auto port = std::ranges::find_if(definition.ports, [&](const Port& known) {
        return known.name == name && known.role == role;
      });
      if (port == definition.ports.end()) {
        port = definition.ports.insert(
            port, {name, role, parsed.place(call).line,
                   role == Port::Role::attribute ? Kind::other : Kind::tensor});
      }
      for (Node link = next_in_chain(call); link; link = next_in_chain(link)) {
        read_setting(link, constants, *port);
      }
    }
  }
  if (definition.ports.empty()) {
    throw InputError(definition.place, tr({"{0} names no input, output or attribute",
                                           "{0} 没有声明任何输入、输出或属性"},
                                          definition.name));
  }
  return definition;
}

}  // namespace npuport::aclnn_doc
