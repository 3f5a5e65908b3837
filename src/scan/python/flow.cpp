#include "scan/python/flow.h"

#include <algorithm>

#include "base/text.h"

namespace npuport::scan {
namespace {

/// A value with more sources than this is anything at all.
constexpr std::size_t most_sources = 48;

Node class_of(Node function) {
  const Node owner = function.ancestor({"class_definition", "function_definition"});
  return owner.is("class_definition") ? owner : Node();
}

Node constructor_of(Node class_definition) {
  for (const Node member : class_definition["body"].children()) {
    if (member["name"].text() == "__init__") return member;
  }
  return {};
}

/// The names of the parameters that a caller can pass by position.
std::vector<std::string_view> positional_parameters(Node function) {
  std::vector<std::string_view> names;
  for (const Node parameter : function["parameters"].children()) {
    if (parameter.text().starts_with('*')) break;
    const std::string_view name =
        (parameter.is("identifier") ? parameter : parameter.child(0)).text();
    if (!is_one_of(name, {"self", "cls", ""})) names.push_back(name);
  }
  return names;
}

bool derives_from(Node derived, Node base) {
  for (const Node parent : derived["superclasses"].children()) {
    if (base && parent.text() == base["name"].text()) return true;
  }
  return false;
}

}  // namespace

Flow::Flow(const syntax::Tree& tree, const Names& names, std::span<const Call> calls)
    : names_(names) {
  for (const Call& call : calls) calls_.emplace(call.method, &call);
  for (const Node node : tree.root().walk()) {
    if (node.is("assignment") && node.child(0).is("attribute")) {
      members_.emplace(node.child(0).text(), node);
    } else if (node.is("function_definition") && class_of(node)) {
      methods_.emplace(node["name"].text(), node);
    }
  }
}

std::vector<Node> Flow::sources(Node node) const {
  std::vector<Node> found;
  if (node) found.push_back(unwrap(node));
  std::vector<Node> steps;
  for (std::size_t next = 0; next < found.size(); ++next) {
    steps.clear();
    add_steps(found[next], steps);
    for (const Node step : steps) {
      const bool is_new = std::ranges::find(found, unwrap(step)) == found.end();
      if (step && is_new && found.size() < most_sources) found.push_back(unwrap(step));
    }
  }
  return found;
}

std::vector<Node> Flow::steps(Node node) const {
  std::vector<Node> found;
  add_steps(node, found);
  std::erase(found, Node());
  return found;
}

bool Flow::any_source(Node node, const std::function<bool(Node)>& test) const {
  return std::ranges::any_of(sources(node), test);
}

void Flow::add_steps(Node node, std::vector<Node>& found) const {
  if (node.is({"conditional_expression", "boolean_operator"})) {
    found = {node.child(0), node.last_child()};
  } else if (node.is("identifier") && is_variable_use(node)) {
    for (const Binding* binding : names_.reaching(node)) {
      if (binding->kind == Binding::Kind::assignment) {
        found.push_back(binding->value);
      } else if (binding->kind == Binding::Kind::loop) {
        found.push_back(binding->name);
        if (!binding->value.is({"list", "tuple"})) continue;
        for (const Node element : binding->value.children()) found.push_back(element);
      } else if (binding->kind == Binding::Kind::parameter) {
        found.insert(found.end(), {binding->name, binding->value});
        add_arguments(binding->name, found);
      }
    }
  } else if (node.is("attribute")) {
    const Node owner = node.ancestor({"class_definition"});
    auto [member, end] = members_.equal_range(node.text());
    for (; member != end && found.size() < most_sources; ++member) {
      if (node.child(0).text() != "self" || owner.contains(member->second) ||
          derives_from(owner, member->second.ancestor({"class_definition"}))) {
        found.push_back(member->second["right"]);
      }
    }
  } else if (node.is("call")) {
    const Node function = definition_of(Call(node, ""));
    if (!function.is("function_definition")) return;
    for (const Node inner : function.walk()) {
      if (inner.is("return_statement") && inner.ancestor({"function_definition"}) == function) {
        found.push_back(inner.child(0));
      }
    }
  }
}

void Flow::add_arguments(Node parameter, std::vector<Node>& found) const {
  const Node function = parameter.ancestor({"function_definition", "lambda"});
  const bool constructs = function["name"].text() == "__init__";
  const Node callee = constructs ? class_of(function) : function;
  if (!callee["name"]) return;

  const std::vector<std::string_view> names = positional_parameters(function);
  const std::size_t position = std::ranges::find(names, parameter.text()) - names.begin();
  auto [call, end] = calls_.equal_range(callee["name"].text());
  for (; call != end && found.size() < most_sources; ++call) {
    if (definition_of(*call->second) != callee) continue;
    found.push_back(position < names.size() ? call->second->argument(position, parameter.text())
                                            : call->second->keyword(parameter.text()));
  }
}

Node Flow::definition_of(const Call& call) const {
  if (call.function.is("identifier")) {
    for (const Binding* binding : names_.reaching(call.function)) {
      if (binding->kind == Binding::Kind::definition) return binding->value;
    }
  } else if (call.receiver.text() == "self") {
    const Node owner = call.node.ancestor({"class_definition"});
    for (auto [method, end] = methods_.equal_range(call.method); method != end; ++method) {
      if (class_of(method->second) == owner) return method->second;
    }
  }
  return {};
}

std::string_view Flow::parameter_for(const Call& call, Node argument) const {
  if (argument.parent().is("keyword_argument")) return argument.parent()["name"].text();
  Node function = definition_of(call);
  if (function.is("class_definition")) function = constructor_of(function);
  const std::vector<std::string_view> names = positional_parameters(function);
  const std::vector<Node> arguments = call.positionals();
  const std::size_t position = std::ranges::find(arguments, argument) - arguments.begin();
  return position < std::min(names.size(), arguments.size()) ? names[position] : "";
}

}  // namespace npuport::scan
