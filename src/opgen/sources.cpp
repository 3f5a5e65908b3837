#include "opgen/sources.h"

#include <utility>

#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

using syntax::Node;

/// The identifier within a declarator such as `*const& x`. Null if there is none.
Node declared_name(Node declarator) {
  while (declarator && !declarator.is({"identifier", "qualified_identifier"})) {
    declarator = declarator["declarator"] ? declarator["declarator"] : declarator.last_child();
  }
  return declarator;
}

/// `declaration` is that of a parameter or a local, and `declarator` one of its declarators.
Declared declared(Node declaration, Node declarator, std::string_view text) {
  const Node name = declared_name(declarator);
  if (!name) return {"", plain_type(declaration.text())};
  const auto begin = declaration.range().begin;
  const auto shared = syntax::Range{begin, declaration["declarator"].range().begin}.in(text);
  const auto own = syntax::Range{declarator.range().begin, name.range().begin}.in(text);
  const std::string type = plain_type(std::string(shared) + std::string(own));
  const bool unknown = contains(type, "auto") ||
                       contains(declarator.text().substr(0, declarator.text().find('=')), "[");
  return {std::string(name.text()), unknown ? "" : type};
}

/// The variable of this name that is in scope at `use`.
Declared variable_at(Node use, const CppFunction& function, std::string_view text) {
  for (Node at = use; at && !at.is("function_definition"); at = at.parent()) {
    for (Node before = at.previous(); before; before = before.previous()) {
      if (!before.is("declaration")) continue;
      for (const Node declarator : before.children()) {
        if (declarator.field() == "declarator" && declared_name(declarator).text() == use.text()) {
          return declared(before, declarator, text);
        }
      }
    }
  }
  const Declared* parameter = find_named(function.parameters, use.text());
  return parameter ? *parameter : Declared{std::string(use.text())};
}

void add_calls(Node body, const Parsed& parsed, std::string_view text, CppFunction& function) {
  for (const Node node : body.walk()) {
    const std::string_view macro = node.is("call_expression") ? node["function"].text() : "";
    if (macro != "EXEC_NPU_CMD" && macro != "EXEC_NPU_NO_FORMAT_CHECK_CMD" &&
        macro != "EXEC_NPU_CMD_SYNC")
      continue;
    const Node first = node["arguments"].child(0);
    AclnnCall& call = function.calls.emplace_back(std::string(first.text()), parsed.place(node));
    for (Node argument = first.next(); argument; argument = argument.next()) {
      call.arguments.push_back(variable_at(argument, function, text));
    }
  }
}

}  // namespace

std::string plain_type(std::string_view type) {
  std::string plain(type);
  for (const auto noise :
       {"::std::", "std::", "c10::", "at::", "torch::", "static ", "constexpr ", "inline "})
    plain = replaced(plain, noise, "");
  const bool constant = is_among("const", words_of(plain));
  plain = replaced(plain, "const", "");
  std::erase_if(plain, [](char c) { return contains(" \t\r\n", {&c, 1}); });
  if (plain == "ITensorListRef&") return "TensorList";  // As ATen's structured operators take it.
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"OptionalIntArrayRef", "OptionalArrayRef<int64_t>"},
      {"OptionalSymIntArrayRef", "OptionalArrayRef<SymInt>"},
      {"SymIntArrayRef", "ArrayRef<SymInt>"},
      {"IntArrayRef", "ArrayRef<int64_t>"},
      {"DimnameList", "ArrayRef<Dimname>"},
      {"long", "int64_t"},
      {"int32_t", "int"}};
  for (const auto& [other, usual] : spellings) {
    if (is_among(other, words_of(plain))) plain = replaced(plain, other, usual);
  }
  plain = replaced(plain, "ArrayRef<Tensor>", "TensorList");
  return constant && plain.ends_with('&') ? "const " + plain : plain;
}

std::vector<CppFunction> cpp_functions(const std::string& file, std::string_view text,
                                       const syntax::Grammar& cpp) {
  const Parsed parsed({file}, text, cpp);
  std::vector<CppFunction> functions;
  std::map<std::string, std::string> aliases;
  const auto resolve = [&](std::string& type) {
    for (const auto& [alias, meaning] : aliases) {
      const bool whole = type == alias || type == alias + "&" || type == "const " + alias + "&";
      if (whole && !alias.empty())
        return void(type.replace(type.rfind(alias), alias.size(), meaning));
    }
  };
  for (const Node node : parsed.root().walk()) {
    if (node.is({"alias_declaration", "type_definition"})) {
      const Node alias = node[node.is("alias_declaration") ? "name" : "declarator"];
      aliases[std::string(alias.text())] = plain_type(node["type"].text());
    }
    if (!node.is("function_definition")) continue;
    Node declarator = node["declarator"];
    while (declarator && !declarator.is("function_declarator"))
      declarator = declarator.last_child();
    if (!declarator) continue;
    const Node name = declarator["declarator"];
    CppFunction function{
        std::string(name.text()),
        std::string(node.ancestor({"namespace_definition"})["name"].text()),
        parsed.place(node),
        parsed.last_line(node),
        parsed.place(node["body"]).line,
        plain_type(syntax::Range{node.range().begin, name.range().begin}.in(text))};
    for (const Node parameter : declarator["parameters"].children()) {
      function.parameters.push_back(declared(parameter, parameter["declarator"], text));
    }
    resolve(function.result);
    for (Declared& parameter : function.parameters) resolve(parameter.type);
    add_calls(node["body"], parsed, text, function);
    functions.push_back(std::move(function));
  }
  return functions;
}

std::vector<MetaFunction> meta_functions(const std::string& file, std::string_view text,
                                         const syntax::Grammar& python) {
  const Parsed parsed({file}, text, python);
  parsed.require_well_formed("Python");
  std::vector<MetaFunction> functions;
  for (const Node decorator : parsed.root().walk()) {
    const Node call = decorator.is("decorator") ? decorator.child(0) : Node();
    const Node name = call["arguments"].child(1);
    if (call["function"].text() != "impl" || call["arguments"].child(0).text() != "m" ||
        !name.is("string"))
      continue;

    const Node whole = decorator.parent();
    MetaFunction function{std::string(name.child(1).text()), parsed.place(whole),
                          parsed.last_line(whole), parsed.place(decorator).line,
                          whole.child_count() > 2};
    bool keyword_only = false;
    for (const Node formal : whole["definition"]["parameters"].children()) {
      const std::string_view code = formal.text();
      if (code.starts_with('*')) {
        keyword_only = true;
        function.takes_more_keywords |= code.starts_with("**");
        function.takes_more_positional |= code != "*" && !code.starts_with("**");
      } else if (const auto words = words_of(code); !words.empty()) {
        const Node value = formal["value"];
        function.parameters.push_back(
            {std::string(words[0]), value ? std::optional<std::string>(value.text()) : std::nullopt,
             keyword_only});
      }
    }
    functions.push_back(std::move(function));
  }
  return functions;
}

}  // namespace npuport::opgen
