#include "scan/analysis/guards.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "scan/python/syntax.h"

namespace npuport::scan {
namespace {

bool mentions_cuda(std::string_view text) { return has_word(text, {"cuda", "gpu", "nccl"}); }

/// The conditions that are tried in turn with that of `branching`: its elifs, the ifs that stand
/// right beside it, or the rest of a chain of conditional expressions.
std::vector<Node> rival_conditions(Node branching) {
  std::vector<Node> conditions;
  if (branching.is("conditional_expression")) {
    Node link = branching;
    while (with_parentheses(link).parent().is("conditional_expression")) {
      link = with_parentheses(link).parent();
    }
    for (; link.is("conditional_expression"); link = unwrap(link.last_child())) {
      conditions.push_back(link.child(1));
    }
    return conditions;
  }
  Node statement = branching.is("elif_clause") ? branching.parent() : branching;
  while (statement.previous().is("if_statement")) statement = statement.previous();
  for (; statement.is("if_statement"); statement = statement.next()) {
    conditions.push_back(statement["condition"]);
    for (const Node clause : statement.children()) conditions.push_back(clause["condition"]);
  }
  return conditions;
}

bool asks_for_npu(Node condition) {
  return mentions_npu(condition.text()) && !unwrap(condition).is("not_operator") &&
         !contains(condition.text(), "!=");
}

}  // namespace

bool mentions_npu(std::string_view text) {
  for (std::size_t done = 0; done <= text.size();) {
    const std::size_t runtime_module =
        std::min(text.find("npu_compat", done), text.find("npu_ops", done));
    if (has_word(text.substr(done, runtime_module - done), {"npu", "ascend", "hccl"})) return true;
    if (runtime_module == std::string_view::npos) break;
    done = runtime_module + 3;
  }
  return false;
}

bool has_npu_alternative(Node node) {
  for (Node inner = node, outer = node.parent(); outer; inner = outer, outer = outer.parent()) {
    // `x.is_cuda or x.is_npu`, ("cuda", "npu"), {"cuda": ..., "npu": ...}
    if (outer.is({"boolean_operator", "tuple", "list", "set", "dictionary"})) {
      for (const Node other : outer.children()) {
        const std::string_view text = (other.is("pair") ? other["key"] : other).text();
        const bool is_rival = outer.is("boolean_operator") || unquote(text) == "npu";
        if (other != inner && is_rival && mentions_npu(text)) return true;
      }
    }
    if (!outer.is({"if_statement", "elif_clause", "conditional_expression"})) continue;

    const Node condition = condition_of(outer);
    if (inner != condition && inner != body_of(outer)) {
      if (asks_for_npu(condition)) return true;
      // The else of a chain in which an elif took the NPU.
      for (Node clause = inner.previous(); clause.is("elif_clause"); clause = clause.previous()) {
        if (asks_for_npu(clause["condition"])) return true;
      }
    } else if (mentions_npu(condition.text())) {
      if (!asks_for_npu(condition)) return true;
    } else if (mentions_cuda(condition.text())) {
      if (std::ranges::any_of(rival_conditions(outer), asks_for_npu)) return true;
    }
  }
  return false;
}

bool is_optional_import(Node statement) {
  for (Node inner = statement, outer = inner.parent(); outer;
       inner = outer, outer = outer.parent()) {
    if (outer.is("try_statement") && inner.field() == "body") {
      for (const Node handler : outer.children()) {
        const std::string_view caught = handler["value"].text();
        const bool catches = caught.empty() || has_word(caught, {"import", "module", "exception"});
        if (handler.is("except_clause") && catches) {
          return !handler.last_child().last_child().is("raise_statement");
        }
      }
    }
    if (outer.is({"if_statement", "elif_clause"}) && inner.field() == "consequence") {
      const std::string_view condition = outer["condition"].text();
      if (has_word(condition, {"available", "has", "have", "installed", "spec", "checking"}) &&
          !mentions_cuda(condition) && !contains(condition, "npu_compat")) {
        return true;
      }
    }
  }
  return false;
}

bool is_behind_device_test(Node node) {
  for (Node outer = node.parent(); outer; outer = outer.parent()) {
    if (outer.is({"if_statement", "elif_clause", "conditional_expression"}) &&
        body_of(outer).contains(node)) {
      const std::string_view condition = condition_of(outer).text();
      if (has_word(condition, {"cuda", "gpu", "pin", "npu"})) return true;
    }
  }
  return false;
}

bool is_demand(Node test) {
  const Node statement = test.ancestor({"assert_statement", "if_statement", "block"});
  if (statement.is("assert_statement")) return true;
  const Node body = statement["consequence"];
  const std::string_view condition = statement["condition"].text();
  return body.child_count() == 1 && body.child(0).is("raise_statement") &&
         (has_word(condition, {"not"}) || contains(condition, "!="));
}

}  // namespace npuport::scan
