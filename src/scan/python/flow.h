#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "scan/python/names.h"
#include "scan/python/syntax.h"

namespace npuport::scan {

/// Where values come from, as far as one file shows: through variables, attributes of self,
/// parameters and the returns of its own functions.
class Flow {
 public:
  Flow(const syntax::Tree& tree, const Names& names, std::span<const Call> calls);

  /// The expressions whose value `node` may have, `node` itself and the steps between included.
  /// A parameter appears as its name in the signature, and a loop variable as its target.
  std::vector<Node> sources(Node node) const;
  bool any_source(Node node, const std::function<bool(Node)>& test) const;
  /// Those that `node` takes its value from directly.
  std::vector<Node> steps(Node node) const;

  /// Whether a class of this file defines a method of this name.
  bool has_method(std::string_view name) const { return methods_.contains(name); }

  /// The def or class of this file that the call's function names, or null.
  Node definition_of(const Call& call) const;
  /// The name of the parameter that `argument` is passed to, where the call or the file shows it.
  std::string_view parameter_for(const Call& call, Node argument) const;

 private:
  void add_steps(Node node, std::vector<Node>& found) const;
  void add_arguments(Node parameter, std::vector<Node>& found) const;

  const Names& names_;
  std::unordered_multimap<std::string_view, const Call*> calls_;  // By method.
  std::unordered_multimap<std::string_view, Node> members_;       // Assignments to `a.b`, by text.
  std::unordered_multimap<std::string_view, Node> methods_;       // By name.
};

}  // namespace npuport::scan
