#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/edit.h"
#include "syntax/lines.h"
#include "syntax/tree.h"

// The shapes of Python's grammar that rules ask about.

namespace npuport::scan {

using syntax::Edits;
using syntax::Node;
using syntax::Range;

/// The statement that holds `node`. Of a compound one, only the header.
Range statement_around(Node node);

/// `node` without its parentheses, and with them.
Node unwrap(Node node);
Node with_parentheses(Node node);

/// What stands between a string's quotes, as it is written. Nothing for another node.
std::string_view string_body(Node node);
/// The same, for a string of text with no interpolation.
std::optional<std::string_view> literal(Node node);
/// `body` as a literal, in the quotes of the string `model`.
std::string quoted_like(Node model, std::string_view body);

/// The operator that follows the operand `left`: "==", "not in", "*".
std::string_view operator_after(Node left);

/// The name by which a person knows a value: `a.b.name`, `a["name"]`, `a.get("name")`, `name`.
std::string_view name_of(Node node);

/// The condition of the `if`, `elif`, `while` or conditional expression `branching`.
Node condition_of(Node branching);

/// What runs when that condition holds.
Node body_of(Node branching);

/// Whether `node` is assigned to or deleted, rather than read.
bool is_assigned(Node node);

struct Call {
  Call(Node call, std::string resolved_name);

  Node node;
  Node function;
  Node receiver;            ///< `a.b` in `a.b.f()`.
  std::string_view method;  ///< `f` in `a.b.f()` and in `f()`.
  std::string name;         ///< The function's resolved name, if it comes from an import.

  std::vector<Node> positionals() const;
  Node positional(std::size_t position) const;
  /// The value passed by this keyword.
  Node keyword(std::string_view keyword) const;
  /// The value passed either way.
  Node argument(std::size_t position, std::string_view keyword) const;
  /// Whether `*args` or `**kwargs` may pass more than can be seen.
  bool has_splat() const;

  /// Adds a last argument, on its own line if the one before it has one.
  Edits add_argument(std::string_view text, const syntax::Lines& lines) const;
  /// Turns `receiver.method(arguments)` into `function(receiver, arguments)`.
  Edits as_function(std::string_view function) const;
};

/// Turns `x.name` into `function(x)`.
Edits attribute_as_call(Node attribute, std::string_view function);

/// Turns `node` into `function(node)`.
Edits pass_to(std::string_view function, Node node);

}  // namespace npuport::scan
