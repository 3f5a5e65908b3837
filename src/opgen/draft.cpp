#include "opgen/draft.h"

#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

Port::Role role_of(const Argument& argument) {
  if (!argument.read) return Port::Role::output;
  return holds_tensors(argument.kind) ? Port::Role::input : Port::Role::attribute;
}

/// The def's port for an argument: by name, or by position where the two have as many of its role.
const Port* port_for(const Argument& argument, const Prototype& prototype,
                     const Definition& definition) {
  const Port::Role role = role_of(argument);
  std::vector<const Port*> ports;
  for (const Port& port : definition.ports) {
    if ((port.role == Port::Role::output) != (role == Port::Role::output)) continue;
    if (bare_name(port.name) == bare_name(argument.c_name) ||
        bare_name(port.name) == bare_name(argument.name))
      return &port;
    if (port.role == role) ports.push_back(&port);
  }
  std::vector<const Argument*> arguments;
  for (const Argument& other : prototype.arguments) {
    if (role_of(other) == role) arguments.push_back(&other);
  }
  if (role == Port::Role::attribute || ports.size() != arguments.size()) return nullptr;
  return ports[std::ranges::find(arguments, &argument) - arguments.begin()];
}

std::vector<std::string> only_in(std::vector<std::string> first,
                                 const std::vector<std::string>& second) {
  std::erase_if(first, [&](const std::string& item) { return is_among(item, second); });
  return first;
}

}  // namespace

std::vector<std::string> conflicts(const ApiDoc& api_doc, const Prototype& prototype,
                                   const Definition& definition) {
  std::vector<std::string> found;
  const auto report = [&](int line, const std::string& text) {
    found.push_back(Place{definition.place.file, line}.text() + ": " + text);
  };
  std::vector<const Port*> matched;
  for (const Argument& argument : prototype.arguments) {
    const Port* port = port_for(argument, prototype, definition);
    if (!port) {
      report(definition.place.line, "only the page has '" + argument.c_name + "'");
      continue;
    }
    matched.push_back(port);
    const std::string name = "'" + port->name + "'";
    if (port->role == role_of(argument) && port->kind != argument.kind &&
        port->kind != Kind::other) {
      report(port->line, name + " is " + std::string(name_of(port->kind)) + " here, and " +
                             argument.c_type + " on the page");
    }
    if (port->role == Port::Role::input && port->optional != argument.optional) {
      report(port->line, name + " is optional only " + (port->optional ? "here" : "on the page"));
    }
    if (port->dtypes.empty() || argument.limits.dtypes.empty()) continue;
    if (const auto more =
            only_in(only_in(port->dtypes, argument.limits.dtypes), argument.untested_dtypes);
        !more.empty()) {
      report(port->line, name + " may be " + joined(more) + " here, but not on the page");
    }
    if (const auto fewer = only_in(argument.limits.dtypes, port->dtypes); !fewer.empty()) {
      report(port->line, name + " may be " + joined(fewer) + " on the page, but not here");
    }
  }
  for (const Port& port : definition.ports) {
    // The def gives a tensor that is changed in place as an input and as an output.
    const auto in_place = [&](const Argument& a) {
      return a.written && bare_name(a.c_name) == bare_name(port.name);
    };
    if (is_among(&port, matched) || std::ranges::any_of(prototype.arguments, in_place)) continue;
    report(port.line, "only the def has '" + port.name + "'");
  }
  // A def often names only the newest chips, so that one which it lacks is no conflict.
  if (const auto more = only_in(definition.chips, api_doc.chips); !more.empty()) {
    report(definition.place.line,
           "the def has a kernel for " + joined(more) + ", which the page does not support");
  }
  return found;
}

Schema draft_schema(const Prototype& prototype, const Definition* definition,
                    const std::string& name) {
  Schema schema{name.empty() ? "npu_" + snake_case(prototype.name.substr(5)) : name};
  std::vector<Parameter> with_default;
  char alias = 'a';
  for (const Argument& argument : prototype.arguments) {
    Parameter parameter{argument.name, std::string(name_of(argument.kind)), argument.kind};
    if (!argument.read) {
      schema.results.push_back({"", parameter.type, parameter.kind});
      continue;
    }
    if (argument.written && alias <= 'z') parameter.alias = {alias++, '!'};
    const Port* port = definition ? port_for(argument, prototype, *definition) : nullptr;
    if (port && port->optional && port->kind == argument.kind)
      parameter.default_value = port->default_value;
    if (!parameter.default_value && argument.optional && argument.c_type.ends_with('*') &&
        argument.kind != Kind::text) {
      parameter.type += '?';
      parameter.optional = true;
      parameter.default_value = "None";
    }
    parameter.keyword_only = parameter.default_value.has_value();
    (parameter.keyword_only ? with_default : schema.parameters).push_back(parameter);
  }
  schema.parameters.insert(schema.parameters.end(), with_default.begin(), with_default.end());
  return schema;
}

}  // namespace npuport::opgen
