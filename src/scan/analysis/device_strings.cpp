#include "scan/analysis/device_strings.h"

#include <algorithm>

#include "scan/analysis/code.h"
#include "scan/analysis/values.h"
#include "scan/devices.h"

namespace npuport::scan {
namespace {

using Use = DeviceString::Use;
using Reading = std::optional<Use>;

/// "cuda", "cuda:1", or the start of a device whose number is filled in.
bool looks_like_device(std::string_view body) {
  if (!body.starts_with("cuda:")) return body == "cuda";
  const std::string_view rest = body.substr(5);
  return rest.empty() || is_digits(rest) || is_one_of(rest, {"%d", "%s", "%i"}) ||
         (rest.starts_with('{') && rest.ends_with('}'));
}

Node completed(Node string) {
  const Node parent = string.parent();
  if (string_body(string) == "cuda" || parent.child(0) != string) return string;
  if (parent.is("binary_operator")) return parent;
  const bool formats = parent["attribute"].text() == "format" && parent.parent().is("call");
  return formats ? parent.parent() : string;
}

bool has_cpu_beside(Node node) {
  const bool is_key = node.field() == "key";
  for (const Node other : (is_key ? node.parent() : node).parent().children()) {
    if (literal(unwrap(is_key ? other["key"] : other)) == "cpu") return true;
  }
  return false;
}

/// Whether the function also returns "cpu", or also assigns it to the same variable.
bool has_cpu_rival(Node statement) {
  if (!statement.is({"return_statement", "assignment"})) return false;
  for (const Node other : statement.ancestor({"function_definition", "module"}).walk()) {
    const bool is_rival =
        statement.is("return_statement")
            ? other.is("return_statement")
            : other.is("assignment") && other.child(0).text() == statement.child(0).text();
    if (is_rival && literal(unwrap(other.last_child())) == "cpu") return true;
  }
  return false;
}

class Reader {
 public:
  explicit Reader(const PythonFile& file) : file_(file) {}

  /// What the surroundings of `node` make of it. `is_certain` says that it can only be a device.
  Reading read(Node node, bool is_certain) const {
    node = with_parentheses(node);
    const Node parent = node.parent();
    const auto value_if = [&](bool holds) {
      return holds || is_certain ? Reading(Use::value) : std::nullopt;
    };

    if (parent.is({"conditional_expression", "list", "tuple", "set", "expression_list"})) {
      return read(parent, is_certain || has_cpu_beside(node));
    }
    if (parent.is({"boolean_operator", "list_comprehension", "generator_expression"}))
      return read(parent, is_certain);
    if (parent.is("comparison_operator")) {
      const Node other = node.next() ? node.next() : node.previous();
      return is_certain || is_device(other) ? Reading(Use::test) : std::nullopt;
    }
    if (parent.is({"case_pattern", "union_pattern"})) {
      return is_device(node.ancestor({"match_statement"})["subject"]) ? Reading(Use::test)
                                                                      : std::nullopt;
    }
    if (node.field() == "key") {
      // A table by device type, unless the file also looks "cuda" up by its name.
      const bool is_table = has_cpu_beside(node) && !is_looked_up(string_body(node));
      return is_table ? Reading(Use::test) : std::nullopt;
    }
    if (parent.is("pair"))
      return value_if(holds_device(string_body(parent["key"])) || is_device_map(parent));
    if (parent.is({"assignment", "named_expression", "default_parameter", "typed_default_parameter",
                   "for_statement", "for_in_clause"})) {
      return value_if(
          holds_device(name_of(parent.child(0))) || has_cpu_rival(parent) || reaches_torch(node) ||
          (parent.child(0).is("pattern_list") && names_a_device(names_in(parent.child(0)))));
    }
    if (parent.is({"return_statement", "lambda"})) {
      return value_if(names_a_device(node.ancestor({"function_definition"})["name"].text()) ||
                      has_cpu_rival(parent) || follows_probe(node) || reaches_torch(node));
    }
    if (const Call* call = file_.call_taking(node)) return read_argument(*call, node, is_certain);
    return std::nullopt;
  }

 private:
  Reading read_argument(const Call& call, Node argument, bool is_certain) const {
    if (call.name == "npu_compat.get_device" || is_mere_text(file_, argument)) return std::nullopt;
    if (is_one_of(call.method, {"startswith", "find", "count"})) {
      return is_certain || is_device(call.receiver) ? Reading(Use::test) : std::nullopt;
    }
    if (call.name == "torch.device")
      return read(call.node, true) == Use::test ? Use::test : Use::value;
    if (call.method == "replace")
      return is_device(call.receiver) ? Reading(Use::test) : std::nullopt;

    const std::string_view parameter = file_.flow.parameter_for(call, argument);
    bool is_one = is_certain;
    if (is_one_of(call.method, {"get", "getenv", "pop", "setdefault", "getattr"})) {
      const Node key = call.positional(call.method == "getattr" ? 1 : 0);
      is_one = argument != key &&
               (is_certain || names_a_device(names_in(key)) || read(call.node, false));
    } else if (is_one_of(parameter, {"default", "choices"}) ||
               is_one_of(call.method, {"parametrize", "DEFINE_string"})) {
      is_one |= names_a_device(names_in(call.positional(0))) ||
                names_a_device(names_in(call.positional(1))) || read(call.node, false);
    } else {
      is_one |= parameter.empty() || holds_device(parameter);
    }
    return is_one ? Reading(Use::value) : std::nullopt;
  }

  /// Whether the file gives torch this very value as a device.
  bool reaches_torch(Node value) const {
    return std::ranges::any_of(file_.calls, [&](const Call& call) {
      return std::ranges::any_of(device_arguments(call), [&](Node device) {
        return is_among(unwrap(value), file_.flow.sources(device));
      });
    });
  }

  /// Whether the nearest branch around `node` is chosen by a probe that the port rewrites.
  bool follows_probe(Node node) const {
    const Node branching = node.ancestor({"if_statement", "elif_clause", "function_definition"});
    return branching["consequence"].contains(node) &&
           depends_on(file_, branching["condition"], [](std::string_view name) {
             return is_one_of(name, {"torch.cuda.is_available", "torch.cuda.device_count"});
           });
  }

  bool is_looked_up(std::string_view key) const {
    return std::ranges::any_of(file_.strings, [&](Node string) {
      return string.field() == "subscript" && literal(string) == key;
    });
  }

  bool holds_device(std::string_view name) const {
    return names_a_device(name) || file_.is_used_as_device(name);
  }

  bool is_device(Node node) const {
    return may_be_device(file_, node) || file_.is_used_as_device(name_of(node));
  }

  /// `device_map={"": "cuda"}`, or `map_location={"cuda:1": "cuda"}`
  bool is_device_map(Node pair) const { return read(pair.parent(), false).has_value(); }

  const PythonFile& file_;
};

}  // namespace

std::vector<DeviceString> find_device_strings(const PythonFile& file) {
  std::vector<DeviceString> found;
  for (const Node string : file.strings) {
    const std::string_view body = string_body(string);
    if (!looks_like_device(body) || contains(lower(string.child(0).text()), "b")) continue;
    const Node expression = completed(string);
    if (const Reading use = Reader(file).read(expression, body != "cuda"))
      found.push_back({string, expression, *use});
  }
  return found;
}

bool is_mere_text(const PythonFile& file, Node string) {
  const Call* call = file.call_taking(string);
  if (!call) return false;
  // The project's own log() or write() may do anything with it.
  const std::string_view top = before_first(call->name, '.');
  if (!call->method.ends_with("Error") &&
      (file.flow.definition_of(*call) || call->name.starts_with('.') ||
       file.project.layout.is_own_module(top, file.path)) &&
      !string.parent().is("keyword_argument"))
    return false;
  const std::string_view keyword = string.parent()["name"].text();
  if (!keyword.empty())
    return is_one_of(keyword,
                     {"help", "name", "dest", "reason", "id", "label", "title", "metavar"});
  if (call->method == "getattr") return string == call->positional(1);
  if (is_one_of(call->method, {"add_argument", "get", "pop"})) return string == call->positional(0);
  return is_under(call->name, "os.path") || is_under(call->name, "re") ||
         is_under(call->name, "importlib") || call->method.ends_with("Error") ||
         is_one_of(
             call->method,
             {"print",   "info",    "debug",        "warning",  "warn",     "error",    "log",
              "write",   "format",  "join",         "joinpath", "Path",     "glob",     "open",
              "hasattr", "setattr", "split",        "strip",    "lstrip",   "endswith", "index",
              "remove",  "skip",    "importorskip", "object",   "getLogger"});
}

}  // namespace npuport::scan
