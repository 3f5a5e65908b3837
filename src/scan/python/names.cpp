#include "scan/python/names.h"

#include <algorithm>

#include "base/text.h"

namespace npuport::scan {
namespace {

using Kind = Binding::Kind;

/// More than this tell nothing more, and would make a generated file take quadratic time.
constexpr std::size_t most_bindings = 32;

bool is_comprehension(Node node) {
  return node.kind().ends_with("_comprehension") || node.is("generator_expression");
}

/// What a name means by custom, where it comes from a star import or another notebook.
std::string_view customary_meaning(std::string_view name) {
  if (name == "torch") return "torch";
  if (name == "nn") return "torch.nn";
  if (name == "np") return "numpy";
  return name == "os" ? "os" : "";
}

/// Modules that people give a second name by assignment. Any other value is ported where it is
/// assigned, and following it would port its uses twice.
bool is_aliased_module(std::string_view name) {
  return is_one_of(name, {"torch", "torch.cuda", "torch.nn", "torch.distributed", "numpy"});
}

std::string dotted(Node node) {
  std::string name(node.text());
  std::erase_if(name, [](char c) { return contains(" \t\r\n\\", {&c, 1}); });
  return name;
}

/// Where the binding takes effect: `x = f(x)` reads the earlier x.
std::uint32_t effective_from(const Binding& binding) {
  const bool after_value = binding.kind == Kind::assignment || binding.kind == Kind::loop;
  const Node assignment = binding.name.ancestor({"assignment", "augmented_assignment"});
  if (after_value) return binding.value.range().end;
  return (binding.kind == Kind::other && assignment ? assignment : binding.name).range().end;
}

/// Whether no path leads to `use` but through the binding.
bool dominates(const Binding& binding, Node use) {
  return binding.name.ancestor({"block", "module"}).contains(use);
}

}  // namespace

Names::Names(const syntax::Tree& tree) : scopes_(1), scope_of_(tree.size()) {
  for (const std::string_view name : {"torch", "nn", "np", "os"}) aliases_[name];
  for (const Node node : tree.root().walk()) {
    scope_of_[node.index()] = enter(node);
    declare(node);
  }
}

std::uint32_t Names::enter(Node node) {
  const Node parent = node.parent();
  const std::uint32_t outer = scope_of_[parent.index()];
  // Defaults, decorators and bases belong to the scope outside, so a scope opens at the body.
  const bool is_body =
      node.field() == "body" && parent.is({"function_definition", "class_definition", "lambda"});
  if (!is_body && !is_comprehension(node)) return outer;

  scopes_.push_back({.node = is_body ? parent : node, .parent = outer});
  if (is_body) declare_parameters(parent);
  if (is_body && is_comprehension(node)) {
    scopes_.push_back({.node = node, .parent = static_cast<std::uint32_t>(scopes_.size() - 1)});
  }
  return scopes_.size() - 1;
}

void Names::declare(Node node) {
  const std::string_view kind = node.kind();
  if (kind == "identifier") return;
  const std::uint32_t scope = scope_of_[node.index()];
  const auto bind_here = [&](Node target, Kind binding, Node value) {
    scope_of_[target.index()] = scope;
    bind_targets(target, binding, value);
  };

  if (kind == "assignment") {
    Node value = node["right"];
    while (value.is("assignment")) value = value["right"];
    if (value) bind_here(node["left"], Kind::assignment, value);
  } else if (kind == "named_expression") {
    bind_here(node["name"], Kind::assignment, node["value"]);
  } else if (kind == "for_statement" || kind == "for_in_clause") {
    bind_here(node["left"], Kind::loop, node["right"]);
  } else if (kind == "as_pattern_target") {
    bind_here(node.child(0), Kind::other, {});
  } else if (kind == "function_definition" || kind == "class_definition") {
    bind(scope, node["name"].text(), {Kind::definition, node["name"], node});
  } else if (kind == "import_statement" || kind == "import_from_statement") {
    declare_import(node);
  } else if (kind == "global_statement") {
    for (const Node name : node.children()) scopes_[scope].globals.push_back(name.text());
  }
}

void Names::declare_import(Node statement) {
  const std::string module = dotted(statement["module_name"]);
  for (const Node item : statement.children()) {
    if (item.field() == "module_name") continue;
    const Node name = item.is("aliased_import") ? item["name"] : item;
    const Node local = item.is("aliased_import") ? item["alias"] : name.child(0);

    Import& import = imports_.emplace_back(Import{statement, item, local ? local.text() : "*"});
    const bool joins = !module.empty() && !module.ends_with('.') && local;
    import.path = concat({module, joins ? "." : "", local ? dotted(name) : ""});
    import.meaning = module.empty() && name == item ? std::string(import.local) : import.path;
    // A port's runtime modules are the same wherever they lie, and so is a torch that is passed
    // along.
    for (const std::string_view known : {"npu_compat", "torch"}) {
      if (after_last(import.meaning, '.') == known && name.text() == known) import.meaning = known;
      if (known != "torch" && after_last(module, '.') == known) {
        import.meaning = concat({known, ".", name.text()});
      }
    }
    constexpr std::string_view adapters = ".npu_ops.";
    if (const std::size_t at = concat({".", import.path}).find(adapters);
        at != std::string::npos && !module.empty()) {
      import.meaning = import.path = import.path.substr(at + adapters.size() - 1);
      import.is_adapted = true;
    }
    aliases_[import.local];
    bind(scope_of_[statement.index()], import.local, {Kind::import, item, {}, &import});
  }
}

void Names::declare_parameters(Node function) {
  for (const Node parameter : function["parameters"].children()) {
    Node name = parameter;
    while (name && !name.is("identifier")) name = name.child(0);
    if (name) bind(scopes_.size() - 1, name.text(), {Kind::parameter, name, parameter["value"]});
  }
}

void Names::bind_targets(Node target, Kind kind, Node value) {
  const std::uint32_t scope = scope_of_[target.index()];
  if (target.is("identifier")) {
    bind(scope, target.text(), {kind, target, value});
    // The value's nodes have no scope yet, and those of a dotted name share the target's.
    if (kind == Kind::assignment && value.is({"identifier", "attribute"})) {
      for (const Node part : value.walk()) scope_of_[part.index()] = scope;
      if (std::string name = resolve(value); is_aliased_module(name)) {
        aliases_[target.text()] = std::move(name);
      }
    }
  } else if (target.is({"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list",
                        "list_splat_pattern"})) {
    const bool paired = kind == Kind::assignment && value.is({"expression_list", "tuple"}) &&
                        value.child_count() == target.child_count();
    Node part = paired ? value.child(0) : Node();
    for (const Node element : target.children()) {
      scope_of_[element.index()] = scope;
      bind_targets(element, paired ? kind : Kind::other, part);
      part = part.next();
    }
  }
}

void Names::bind(std::uint32_t scope, std::string_view name, const Binding& binding) {
  const auto& globals = scopes_[scope].globals;
  if (std::ranges::find(globals, name) != globals.end()) scope = 0;
  scopes_[scope].bindings[name].push_back(binding);
}

std::vector<const Binding*> Names::reaching(Node identifier) const {
  const std::uint32_t own = scope_of_[identifier.index()];
  for (std::uint32_t index = own;; index = scopes_[index].parent) {
    const Scope& scope = scopes_[index];
    const auto found = scope.bindings.find(identifier.text());
    const bool hidden = index != own && scope.node.is("class_definition");
    if (found != scope.bindings.end() && !hidden) {
      std::vector<const Binding*> result;
      const std::vector<Binding>& all = found->second;
      if (index == own && !is_comprehension(scope.node)) {
        auto binding = std::ranges::partition_point(
            all, [&](const Binding& b) { return b.name.index() < identifier.index(); });
        while (binding-- != all.begin() && result.size() < most_bindings) {
          if (effective_from(*binding) > identifier.range().begin) continue;
          result.push_back(&*binding);
          if (dominates(*binding, identifier)) break;
        }
        std::ranges::reverse(result);
      }
      // A class body reads the outer name until it has bound its own.
      if (result.empty() && scope.node.is("class_definition")) continue;
      if (result.empty()) {
        for (const Binding& binding : std::span(all).first(std::min(all.size(), most_bindings))) {
          result.push_back(&binding);
        }
      }
      return result;
    }
    if (index == 0) return {};
  }
}

const Import* Names::import_of(Node identifier) const {
  if (!aliases_.contains(identifier.text())) return nullptr;
  for (const Binding* binding : reaching(identifier)) {
    if (binding->import) return binding->import;
  }
  return nullptr;
}

std::string Names::resolve_identifier(Node identifier) const {
  const auto alias = aliases_.find(identifier.text());
  if (alias == aliases_.end()) return {};
  const std::vector<const Binding*> bindings = reaching(identifier);
  if (bindings.empty()) return std::string(customary_meaning(identifier.text()));
  for (const Binding* binding : bindings) {
    if (binding->import) return binding->import->meaning;
  }
  const bool is_alias = bindings.size() == 1 && bindings[0]->kind == Kind::assignment &&
                        bindings[0]->value.is({"identifier", "attribute"});
  return is_alias ? alias->second : std::string();
}

std::string Names::resolve(Node node) const {
  if (node.is("identifier")) return resolve_identifier(node);
  if (!node.is("attribute")) return {};
  std::string name = resolve(node.child(0));
  if (!name.empty()) append(name, ".", node.last_child().text());
  return name;
}

bool is_variable_use(Node identifier) {
  const std::string_view field = identifier.field();
  if (is_one_of(field, {"attribute", "name", "alias"})) return false;
  const Node parent = identifier.parent();
  if (field == "left") return !parent.is({"assignment", "for_statement", "for_in_clause"});
  return !parent.is({"dotted_name", "parameters", "lambda_parameters", "typed_parameter",
                     "pattern_list", "tuple_pattern", "as_pattern_target", "global_statement",
                     "list_splat_pattern", "dictionary_splat_pattern"});
}

}  // namespace npuport::scan
