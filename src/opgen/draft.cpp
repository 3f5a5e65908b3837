#include "opgen/draft.h"

#include "base/language.h"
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
      report(definition.place.line,
             tr({"only the page has '{0}'", "只有接口文档中有 '{0}'"}, argument.c_name));
      continue;
    }
    matched.push_back(port);
    const std::string name = "'" + port->name + "'";
    if (port->role == role_of(argument) && port->kind != argument.kind &&
        port->kind != Kind::other) {
      report(port->line,
             tr({"{0} is {1} here, and {2} on the page", "{0} 在此处是 {1}，在接口文档中是 {2}"},
                name, name_of(port->kind), argument.c_type));
    }
    if (port->role == Port::Role::input && port->optional != argument.optional) {
      report(port->line,
             port->optional
                 ? tr({"{0} is optional only here", "{0} 只在此处是可选的"}, name)
                 : tr({"{0} is optional only on the page", "{0} 只在接口文档中是可选的"}, name));
    }
    if (port->dtypes.empty() || argument.limits.dtypes.empty()) continue;
    if (const auto more =
            only_in(only_in(port->dtypes, argument.limits.dtypes), argument.untested_dtypes);
        !more.empty()) {
      report(port->line, tr({"{0} may be {1} here, but not on the page",
                             "{0} 在此处可以是 {1}，在接口文档中不可以"},
                            name, joined(more)));
    }
    if (const auto fewer = only_in(argument.limits.dtypes, port->dtypes); !fewer.empty()) {
      report(port->line, tr({"{0} may be {1} on the page, but not here",
                             "{0} 在接口文档中可以是 {1}，在此处不可以"},
                            name, joined(fewer)));
    }
  }
  for (const Port& port : definition.ports) {
    // The def gives a tensor that is changed in place as an input and as an output.
    const auto in_place = [&](const Argument& a) {
      return a.written && bare_name(a.c_name) == bare_name(port.name);
    };
    if (is_among(&port, matched) || std::ranges::any_of(prototype.arguments, in_place)) continue;
    report(port.line, tr({"only the def has '{0}'", "只有算子定义中有 '{0}'"}, port.name));
  }
  // A def often names only the newest chips, so that one which it lacks is no conflict.
  if (const auto more = only_in(definition.chips, api_doc.chips); !more.empty()) {
    report(definition.place.line,
           tr({"the def has a kernel for {0}, which the page does not support",
               "算子定义中有 {0} 的 kernel，但接口文档不支持该芯片"},
              joined(more)));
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
