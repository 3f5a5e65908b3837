#include "scan/python/syntax.h"

#include "base/text.h"

namespace npuport::scan {
namespace {

bool is_splat(Node node) { return node.is({"list_splat", "dictionary_splat"}); }

/// The grammar sometimes hangs the star of `*a.b()` on `a`. It belongs to no expression of ours.
Range without_star(Node node) {
  Range range = node.range();
  range.begin += node.text().find_first_not_of('*');
  return range;
}

/// `function(`, placed outside whatever else wraps the start of `node`.
Edits opening(std::string_view function, Node node) {
  return {syntax::wrap(without_star(node), concat({function, "("}), "").front()};
}

/// Where the `.name` of an attribute starts, with the blanks before it unless they hold a comment.
std::uint32_t member_start(Node attribute) {
  const std::size_t object_size = attribute.child(0).range().end - attribute.range().begin;
  const std::size_t dot = attribute.text().rfind('.');
  const bool has_comment = contains(attribute.text().substr(object_size, dot - object_size), "#");
  return attribute.range().begin + (has_comment ? dot : object_size);
}

}  // namespace

Range statement_around(Node node) {
  while (node.parent() && !node.parent().is({"module", "block"}) &&
         !node.is({"decorator", "elif_clause", "except_clause"})) {
    node = node.parent();
  }
  if (node.is("decorated_definition")) node = node["definition"];
  Range range = node.range();
  for (const Node child : node.children()) {
    if (child.is("block") && child.previous()) return {range.begin, child.previous().range().end};
  }
  return range;
}

Node unwrap(Node node) {
  while (node.is("parenthesized_expression")) node = node.child(0);
  return node;
}

Node with_parentheses(Node node) {
  while (node.parent().is("parenthesized_expression")) node = node.parent();
  return node;
}

std::string_view string_body(Node node) {
  if (!node.is("string")) return {};
  const std::size_t open = node.child(0).text().size();
  const std::size_t close = node.last_child().text().size();
  return node.text().substr(open, node.text().size() - open - close);
}

std::optional<std::string_view> literal(Node node) {
  if (!node.is("string") || node.child(0).text().find_first_of("bB") != std::string_view::npos) {
    return std::nullopt;
  }
  for (const Node part : node.children()) {
    if (part.is("interpolation")) return std::nullopt;
  }
  return string_body(node);
}

std::string quoted_like(Node model, std::string_view body) {
  const std::string_view quote = model.last_child().text();
  return concat({quote, body, quote});
}

std::string_view operator_after(Node left) {
  const Node parent = left.parent();
  if (!left.next()) return {};
  const std::uint32_t start = parent.range().begin;
  const Range gap{left.range().end - start, left.next().range().begin - start};
  for (const std::string_view line : split(gap.in(parent.text()), '\n')) {
    const std::string_view code = trim(before_first(before_first(line, '#'), '\\'));
    if (!code.empty()) return code;
  }
  return {};
}

std::string_view name_of(Node node) {
  node = unwrap(node);
  if (node.is("identifier")) return node.text();
  if (node.is("attribute")) return node["attribute"].text();
  if (node.is("subscript")) {
    const auto key = literal(node["subscript"]);
    return key ? *key : name_of(node["value"]);
  }
  if (node.is("call") && is_one_of(name_of(node["function"]), {"get", "pop", "getenv"})) {
    return literal(node["arguments"].child(0)).value_or("");
  }
  return {};
}

Node condition_of(Node branching) {
  return branching.is("conditional_expression") ? branching.child(1) : branching["condition"];
}

Node body_of(Node branching) {
  return branching.is("conditional_expression") ? branching.child(0) : branching["consequence"];
}

bool is_assigned(Node node) {
  while (node.parent().is({"pattern_list", "tuple_pattern", "list_pattern", "expression_list"}))
    node = node.parent();
  return node.parent().is({"delete_statement", "as_pattern_target"}) ||
         (node.field() == "left" && node.parent().is({"assignment", "augmented_assignment",
                                                      "for_statement", "for_in_clause"}));
}

Call::Call(Node call, std::string resolved_name)
    : node(call), function(call.child(0)), name(std::move(resolved_name)) {
  if (function.is("attribute")) {
    receiver = function.child(0);
    method = function.last_child().text();
  } else if (function.is("identifier")) {
    method = function.text();
  }
}

std::vector<Node> Call::positionals() const {
  const Node arguments = node["arguments"];
  if (!arguments.is("argument_list")) return {arguments};
  std::vector<Node> found;
  for (const Node argument : arguments.children()) {
    if (argument.is("keyword_argument") || is_splat(argument)) break;
    found.push_back(argument);
  }
  return found;
}

Node Call::positional(std::size_t position) const {
  const std::vector<Node> all = positionals();
  return position < all.size() ? all[position] : Node();
}

Node Call::keyword(std::string_view keyword) const {
  for (const Node argument : node["arguments"].children()) {
    if (argument.is("keyword_argument") && argument.child(0).text() == keyword) {
      return argument["value"];
    }
  }
  return {};
}

Node Call::argument(std::size_t position, std::string_view keyword) const {
  const Node named = this->keyword(keyword);
  return named ? named : positional(position);
}

bool Call::has_splat() const {
  for (const Node argument : node["arguments"].children()) {
    if (is_splat(argument)) return true;
  }
  return false;
}

Edits Call::add_argument(std::string_view text, const syntax::Lines& lines) const {
  const Node last = node["arguments"].last_child();
  if (!last) return syntax::insert(node["arguments"].range().begin + 1, text);
  const Range range = last.range();
  // A comment after the last argument would end up beside the new one.
  const bool own_line = lines.starts_line(range.begin) &&
                        !contains(node.text().substr(range.end - node.range().begin), "#");
  if (!own_line) return syntax::insert(range.end, concat({", ", text}));
  return syntax::insert(range.end,
                        concat({",", lines.line_end(), lines.indent_at(range.begin), text}));
}

Edits Call::as_function(std::string_view function) const {
  const Node arguments = node["arguments"];
  const bool breaks = arguments.text().find_first_of("\r\n") == 1;
  const std::string_view comma = !arguments.child(0) ? "" : breaks ? "," : ", ";
  const bool is_generator = arguments.is("generator_expression");
  Edits edits = opening(function, node) +
                syntax::replace(
                    {member_start(this->function), arguments.range().begin + !is_generator}, comma);
  return is_generator ? edits + syntax::insert(arguments.range().end, ")") : edits;
}

Edits attribute_as_call(Node attribute, std::string_view function) {
  return opening(function, attribute) +
         syntax::replace({member_start(attribute), attribute.range().end}, ")");
}

Edits pass_to(std::string_view function, Node node) {
  return syntax::wrap(without_star(node), concat({function, "("}), ")");
}

}  // namespace npuport::scan
