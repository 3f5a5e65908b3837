#include "scan/analysis/code.h"

#include <algorithm>

namespace npuport::scan {
namespace {

std::string names_within(Node node, Range range) {
  std::string names;
  for (const Node part : node.walk()) {
    if (part.range().begin >= range.end) break;
    const bool is_value =
        part.is("string_content") && !part.parent().parent().is("expression_statement");
    if (is_value || part.is("identifier")) append(names, " ", part.text());
  }
  return names;
}

bool is_build_library(std::string_view name) {
  return is_one_of(before_first(name, '.'), {"setuptools", "distutils", "skbuild"}) ||
         is_under(name, "numpy.distutils");
}

}  // namespace

std::string names_in(Node node) { return names_within(node, node.range()); }

std::string names_in_statement(Node node) {
  const Range statement = statement_around(node);
  while (node.parent() && !node.range().contains(statement)) node = node.parent();
  return names_within(node, statement);
}

bool has_identifier(const PythonFile& file, std::string_view name) {
  if (!file.may_hold({name})) return false;
  for (const Node node : file.tree.root().walk()) {
    if (node.is("identifier") && node.text() == name) return true;
  }
  return false;
}

bool has_literal(const PythonFile& file, std::string_view text) {
  return std::ranges::any_of(file.strings, [&](Node string) { return literal(string) == text; });
}

bool refers_to(const PythonFile& file, std::string_view name) {
  return std::ranges::any_of(
      file.references, [&](const Reference& reference) { return is_under(reference.name, name); });
}

bool calls_method(const PythonFile& file, Words methods) {
  return std::ranges::any_of(file.calls,
                             [&](const Call& call) { return is_one_of(call.method, methods); });
}

bool depends_on(const PythonFile& file, Node node,
                const std::function<bool(std::string_view)>& test) {
  constexpr std::size_t most_steps = 64;
  std::vector<Node> steps = {node};
  const auto follow = [&](Node step) {
    if (step && !is_among(step, steps)) steps.push_back(step);
  };
  for (std::size_t next = 0; next < std::min(steps.size(), most_steps); ++next) {
    for (const Node part : steps[next].walk()) {
      if (test(file.names.resolve(part))) return true;
      for (const Node step : file.flow.steps(part)) follow(step);
      if (!part.is("identifier") || !is_variable_use(part)) continue;
      // `major, minor = f()` gives neither name a value of its own.
      for (const Binding* binding : file.names.reaching(part))
        follow(binding->name.ancestor({"assignment"})["right"]);
    }
  }
  return false;
}

bool defines_method(Node class_definition, std::string_view name) {
  for (const Node node : class_definition.walk()) {
    if (node.is("function_definition") && node["name"].text() == name &&
        node.ancestor({"class_definition", "function_definition"}) == class_definition)
      return true;
  }
  return false;
}

bool defines_method(const PythonFile& file, std::string_view name) {
  return file.flow.has_method(name);
}

bool is_build_script(const PythonFile& file) {
  if (after_last(file.path, '/') != "setup.py") return false;
  const bool imports_all = std::ranges::any_of(file.names.imports(), [](const Import& import) {
    return import.local == "*" && is_build_library(import.path);
  });
  return std::ranges::any_of(file.calls, [&](const Call& call) {
    if (!call.name.empty()) return is_build_library(call.name) && call.name.ends_with(".setup");
    return imports_all && call.function.text() == "setup" && !file.flow.definition_of(call);
  });
}

bool compiles_inline_cuda(const PythonFile& file) {
  return has_identifier(file, "load_inline") && std::ranges::any_of(file.strings, [](Node string) {
           return contains(string_body(string), "__global__");
         });
}

std::vector<std::string_view> options_defined_by(const PythonFile& file) {
  std::vector<std::string_view> options;
  for (const Call& call : file.calls) {
    if (call.method != "add_argument") continue;
    for (const Node flag : call.positionals()) {
      if (string_body(flag).starts_with("--")) options.push_back(string_body(flag));
    }
  }
  return options;
}

}  // namespace npuport::scan
