#include "opgen/consistency.h"

#include <cstdlib>
#include <set>
#include <tuple>
#include <utility>

#include "base/language.h"
#include "opgen/value.h"

namespace npuport::opgen {
namespace {

using Names = std::vector<std::string>;

Diagnostic mismatch(const std::string& rule, const Place& place, const std::string& subject,
                    Fields fields) {
  fields.emplace("operator", subject);
  return {rule, {place.file, place.line, place.line}, std::move(fields)};
}

template <class Items>
Names names_of(const Items& items) {
  Names names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

/// Compares two lists of names of one length. `what` is "kernel" or "meta".
void compare_names(const Names& wanted, const Names& found, const std::string& what,
                   const std::string& subject, const Place& place, Findings& findings) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (found[i] == wanted[i] || found[i].empty()) continue;
    const bool moved = is_among(found[i], wanted) && is_among(wanted[i], found);
    findings.push_back(mismatch(
        what + (moved ? "-order" : "-name"), place, subject,
        {{"position", std::to_string(i + 1)}, {"expected", wanted[i]}, {"found", found[i]}}));
  }
}

Fields counts(std::size_t expected, std::size_t found) {
  return {{"expected", std::to_string(expected)}, {"found", std::to_string(found)}};
}

Findings compare_signature(const Schema& schema, bool symbolic, const CppFunction& function) {
  const std::string subject = schema.full_name();
  const auto& parameters = schema.parameters;
  if (parameters.size() != function.parameters.size()) {
    return {mismatch("kernel-count", function.place, subject,
                     counts(parameters.size(), function.parameters.size()))};
  }
  Findings findings;
  compare_names(names_of(parameters), names_of(function.parameters), "kernel", subject,
                function.place, findings);
  const auto compare = [&](const std::string& parameter, const std::string& wanted,
                           const std::string& found) {
    // A length may be a constant of the file's.
    const bool named_length = found.starts_with("array<bool,") && !is_digits(found.substr(11, 1));
    if (plain_type(wanted) == found || (named_length && wanted.starts_with("std::array"))) return;
    findings.push_back(
        mismatch("kernel-type", function.place, subject,
                 {{"parameter", parameter}, {"expected", wanted}, {"found", found}}));
  };
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    compare(parameters[i].name, parameters[i].cpp_type(symbolic), function.parameters[i].type);
  }
  compare(/*parameter=*/"", schema.cpp_result(), function.result);
  return findings;
}

/// Whether two Python defaults are known to differ. A name may stand for anything.
bool defaults_differ(std::string_view first, std::string_view second) {
  const auto literal = [](std::string_view code) -> std::optional<std::string> {
    std::string text = replaced(replaced(code, "'", "\""), " ", "");
    if (text == "True" || text == "False") text = text == "True" ? "1" : "0";
    char* end = nullptr;
    const long double number = std::strtold(text.c_str(), &end);
    if (*end == '\0') return std::to_string(number * 1e30L);
    if (text.starts_with('(') && contains(text, ",") && text.ends_with(')'))
      text = "[" + text.substr(1, text.size() - 2) + "]";
    const bool plain = text == "None" || text.starts_with('"') || text.starts_with('[');
    return plain ? std::optional(replaced(text, ",]", "]")) : std::nullopt;
  };
  const auto a = literal(first), b = literal(second);
  return a && b && a != b;
}

/// What a C++ variable becomes in an aclnn call. Empty where that is not known.
std::string c_type_of(std::string type) {
  type = replaced(replaced(type, "const ", ""), "&", "");
  constexpr std::pair<std::string_view, std::string_view> types[] = {
      {"Tensor", "aclTensor*"},
      {"optional<Tensor>", "aclTensor*"},
      {"TensorWrapper", "aclTensor*"},
      {"TensorList", "aclTensorList*"},
      {"TensorListWrapper", "aclTensorList*"},
      {"Scalar", "aclScalar*"},
      {"optional<Scalar>", "aclScalar*"},
      {"ArrayRef<int64_t>", "aclIntArray*"},
      {"OptionalArrayRef<int64_t>", "aclIntArray*"},
      {"optional<ArrayRef<int64_t>>", "aclIntArray*"},
      {"ScalarType", "aclDataType"}};
  for (const auto& [cpp, c] : types) {
    if (cpp == type) return std::string(c);
  }
  const bool unchanged =
      is_among(
          type,
          words_of(
              "bool int int8_t int64_t uint32_t uint64_t float double aclDataType string_view")) ||
      type == "char*" || type == "optional<int64_t>" || type == "optional<double>";
  return unchanged ? type : "";
}

/// An integer may be passed for one that is no wider.
bool arrives_whole(const std::string& passed, const std::string& wanted) {
  const auto bits = [](std::string_view type) {
    if (type == "int" || type == "aclDataType" || type.ends_with("int32_t")) return 32;
    return type.ends_with("int64_t") ? 64 : type.ends_with("int8_t") ? 8 : 0;
  };
  return passed == wanted || (bits(wanted) > 0 && bits(passed) >= bits(wanted));
}

/// The names that a derivative's formula may use besides the parameters'.
bool is_formula_variable(std::string_view name, const Schema& schema) {
  for (std::size_t i = 0; i < schema.results.size(); ++i) {
    if (name == "result" + (schema.results.size() > 1 ? std::to_string(i) : "")) return true;
  }
  return is_among(name, words_of("grad grads grad_input_mask true false")) ||
         find_named(schema.parameters, name) || find_named(schema.results, name);
}

void check_formula(const Schema& schema, std::string_view formula, const Place& place,
                   const std::map<std::string, Schema>& registered,
                   std::set<std::string>& called_earlier, Findings& findings) {
  const auto report = [&](const char* rule, Fields fields) {
    findings.push_back(mismatch(rule, place, schema.full_name(), std::move(fields)));
  };
  const auto open = formula.find('(');
  const std::string name(formula.substr(0, open));
  if (open == formula.npos || closing_bracket(formula, open) != formula.size() - 1 ||
      !is_identifier(name))
    return;

  const auto arguments = split_arguments(formula.substr(open + 1, formula.size() - open - 2));
  for (const std::string_view argument : arguments) {
    if (is_identifier(argument) && !is_formula_variable(argument, schema)) {
      report("derivative-name", {{"variable", argument}});
    }
  }
  const auto backward =
      registered.find(name.ends_with("_symint") ? name.substr(0, name.size() - 7) : name);
  if (backward == registered.end()) {
    if (contains(name, "npu_")) report("derivative-missing", {{"backward", name}});
    return;
  }
  const auto& formals = backward->second.parameters;
  const auto required = std::ranges::count_if(formals, [](auto& p) { return !p.default_value; });
  if (std::ssize(arguments) < required || arguments.size() > formals.size()) {
    Fields fields = counts(formals.size(), arguments.size());
    fields.emplace("backward", name);
    return report("derivative-count", std::move(fields));
  }
  // A symmetric operator gets its second gradient from the same call, with the operands swapped.
  const bool may_swap = !called_earlier.insert(name).second;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter* passed = find_named(schema.parameters, arguments[i]);
    const Fields fields{{"argument", arguments[i]},
                        {"parameter", formals[i].name},
                        {"backward", name},
                        {"expected", formals[i].type}};
    if (!may_swap && passed && passed->name != formals[i].name &&
        find_named(formals, passed->name) && is_among(formals[i].name, arguments)) {
      report("derivative-order", fields);
    } else if (passed && !converts(passed->kind, formals[i].kind)) {
      report("derivative-type", fields);
    }
  }
}

}  // namespace

Findings check_signature(const Schema& schema, bool symbolic,
                         std::span<const CppFunction> candidates) {
  // Overloads and versions share a name, so the nearest is taken for the one that is meant.
  const auto distance = [](const Findings& findings) {
    const auto count = [&](const char* rule) {
      return std::ranges::count(findings, rule, &Diagnostic::rule);
    };
    return std::tuple(count("kernel-count"), count("kernel-type"), findings.size());
  };
  std::vector<Findings> all;
  for (const CppFunction& function : candidates)
    all.push_back(compare_signature(schema, symbolic, function));
  return std::ranges::min(all, {}, distance);
}

Findings check_meta(const Schema& schema, const MetaFunction& meta) {
  Findings findings;
  const std::string subject = schema.full_name();
  const auto report = [&](const char* rule, Fields fields) {
    findings.push_back(mismatch(rule, meta.place, subject, std::move(fields)));
  };
  // The dispatcher passes the keyword-only parameters by name, and the others by position.
  Names wanted, found;
  std::vector<const MetaFunction::Formal*> reached;
  for (const Parameter& parameter : schema.parameters) {
    const std::size_t position = wanted.size();
    const MetaFunction::Formal* formal = nullptr;
    if (parameter.keyword_only) {
      formal = find_named(meta.parameters, parameter.name);
    } else if (position < meta.parameters.size() && !meta.parameters[position].keyword_only) {
      formal = &meta.parameters[position];
      wanted.push_back(parameter.name);
      found.push_back(formal->name);
    }
    if (!formal) {
      if (!(parameter.keyword_only ? meta.takes_more_keywords : meta.takes_more_positional)) {
        report("meta-count", {{"missing", parameter.name}});
      }
      continue;
    }
    reached.push_back(formal);
    // It also leaves out an argument that equals its default.
    const auto value = parameter.python_default();
    // For None, the function may have the value that the kernel would take.
    if (value && formal->name == parameter.name &&
        (!formal->default_value ||
         (value != "None" && defaults_differ(*value, *formal->default_value)))) {
      report("meta-default", {{"parameter", parameter.name},
                              {"expected", *value},
                              {"found", formal->default_value.value_or("")}});
    }
  }
  for (const auto& formal : meta.parameters) {
    if (meta.shared && formal.default_value) continue;
    if (!is_among(&formal, reached) && !find_named(schema.parameters, formal.name))
      report("meta-count", {{"extra", formal.name}});
  }
  compare_names(wanted, found, "meta", subject, meta.place, findings);
  return findings;
}

Findings check_derivative(const Schema& schema, const Document& entry, const std::string& file,
                          const std::map<std::string, Schema>& registered) {
  Findings findings;
  std::set<std::string> called;
  for (const Document& line : entry.items) {
    const Place place{file, line.line};
    if (line.name == "name" && read_schema(line.text, place).text() != schema.text()) {
      findings.push_back(
          mismatch("derivative-schema", place, schema.full_name(), {{"schema", schema.text()}}));
    }
    if (is_among(line.name, words_of("name version output_differentiability dispatch"))) continue;
    const auto inputs = split_arguments(line.name);
    // A formula for a result is one of forward mode.
    if (!inputs.empty() && !find_named(schema.parameters, inputs[0]) &&
        is_formula_variable(inputs[0], schema))
      continue;
    for (const std::string_view input : inputs) {
      const Parameter* parameter = find_named(schema.parameters, input);
      if (!parameter || !parameter->type.starts_with("Tensor")) {
        findings.push_back(
            mismatch("derivative-name", place, schema.full_name(), {{"tensor", input}}));
      }
    }
    check_formula(schema, trim(line.text), place, registered, called, findings);
  }
  return findings;
}

Findings check_call(const AclnnCall& call, const Prototype& prototype) {
  const auto& formals = prototype.arguments;
  if (call.arguments.size() != formals.size()) {
    return {mismatch("aclnn-count", call.place, call.aclnn,
                     counts(formals.size(), call.arguments.size()))};
  }
  const auto position_of = [&](const Declared& argument) {
    const auto same = [&](const Argument& formal) {
      return bare_name(formal.c_name) == bare_name(argument.name);
    };
    return static_cast<std::size_t>(std::ranges::find_if(formals, same) - formals.begin());
  };
  Findings findings;
  for (std::size_t i = 0; i < formals.size(); ++i) {
    const Declared& argument = call.arguments[i];
    const std::size_t home = position_of(argument);
    const std::string type = c_type_of(argument.type);
    const Fields fields{{"argument", argument.name},
                        {"parameter", formals[i].c_name},
                        {"expected", formals[i].c_type},
                        {"found", type}};
    if (home != i && home < formals.size() && position_of(call.arguments[home]) != home &&
        position_of(call.arguments[home]) < formals.size()) {
      findings.push_back(mismatch("aclnn-order", call.place, call.aclnn, fields));
    } else if (!type.empty() && !arrives_whole(type, formals[i].c_type)) {
      findings.push_back(mismatch("aclnn-type", call.place, call.aclnn, fields));
    }
  }
  return findings;
}

AclnnCall generated_call(const Schema& schema, const Document& block, const std::string& file) {
  const Document& line = *block.find("exec");
  Names names;
  for (const auto name : split_arguments(line.text)) names.emplace_back(name);
  if (names.empty())
    throw InputError({file, line.line},
                     tr({"'exec' names no aclnn operator", "'exec' 没有指定 aclnn 算子"}));
  AclnnCall call{names[0], {file, line.line}};
  if (names.size() ==
      1) {  // Then it is passed the parameters, and the outputs that are not among them.
    for (const Parameter& parameter : schema.parameters) names.push_back(parameter.name);
    for (const Document& output : block.items) {
      if (output.find("size") && !is_among(output.name, names)) names.push_back(output.name);
    }
  }
  for (const std::string& name : std::span(names).subspan(1)) {
    const Parameter* parameter = find_named(schema.parameters, name);
    call.arguments.push_back({name, parameter          ? plain_type(parameter->cpp_type())
                                    : block.find(name) ? "Tensor"
                                                       : ""});
  }
  return call;
}

}  // namespace npuport::opgen
