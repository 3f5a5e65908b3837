#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/registry.h"
#include "base/text.h"
#include "bindings/shared.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace npuport;
using bindings::lang_named;

namespace {

using PythonFields = std::map<std::string, std::variant<std::string, std::vector<std::string>>>;

Fields from_python(const PythonFields& given) {
  Fields fields;
  for (const auto& [name, value] : given) {
    fields[name] = std::visit([](const auto& held) { return FieldValue(held); }, value);
  }
  return fields;
}

PythonFields fields_of(const Diagnostic& diagnostic) {
  PythonFields fields;
  for (const auto& [name, value] : diagnostic.fields) {
    if (value.is_list) {
      fields[name] = value.items;
    } else {
      fields[name] = std::string(diagnostic.field(name));
    }
  }
  return fields;
}

std::string_view name_of(Severity severity) {
  return severity == Severity::blocker ? "blocker" : "advice";
}

std::optional<Severity> severity_named(std::optional<std::string_view> name) {
  if (!name) return std::nullopt;
  if (name != "blocker" && name != "advice")
    throw nb::value_error("the severity must be 'blocker' or 'advice'");
  return name == "blocker" ? Severity::blocker : Severity::advice;
}

std::string remedy_of(const Diagnostic& diagnostic, std::string_view lang) {
  return joined(diagnostic.steps(lang_named(lang)), " ");
}

nb::typed<nb::dict, std::string, nb::any> as_dict(const Diagnostic& diagnostic,
                                                  std::string_view lang) {
  nb::dict shape;
  shape["rule"] = diagnostic.rule;
  shape["severity"] = name_of(diagnostic.severity());
  shape["file"] = diagnostic.location.file;
  shape["line"] = diagnostic.location.line;
  shape["end_line"] = diagnostic.location.end_line;
  shape["message"] = diagnostic.message(lang_named(lang));
  shape["remedy"] = remedy_of(diagnostic, lang);
  return shape;
}

Diagnostic changed(Diagnostic diagnostic, const std::optional<std::string>& file,
                   std::optional<int> line, std::optional<int> end_line,
                   const std::optional<PythonFields>& fields,
                   std::optional<std::string_view> severity) {
  Location& at = diagnostic.location;
  at = {file.value_or(at.file), line.value_or(at.line), end_line.value_or(at.end_line)};
  if (fields) diagnostic.fields = from_python(*fields);
  if (severity) diagnostic.own_severity = severity_named(severity);
  return diagnostic;
}

/// The constructor's arguments.
nb::tuple as_tuple(const Diagnostic& d) {
  const auto severity = d.own_severity ? std::optional(name_of(*d.own_severity)) : std::nullopt;
  return nb::make_tuple(d.rule, d.location.file, d.location.line, d.location.end_line, fields_of(d),
                        severity);
}

void construct(Diagnostic* self, std::string rule, std::string file, int line, int end_line,
               const PythonFields& fields, std::optional<std::string_view> severity) {
  new (self) Diagnostic{std::move(rule),
                        {std::move(file), line, end_line},
                        from_python(fields),
                        severity_named(severity)};
}

void bind_diagnostic(nb::module_& m) {
  using Self = const Diagnostic&;
  nb::class_<Diagnostic>(m, "Diagnostic",
                         "What a scan, a run, a graph or `op check` found at one place.")
      .def("__init__", &construct, "rule"_a, "file"_a = "", "line"_a = 0, "end_line"_a = 0,
           "fields"_a = nb::dict(), "severity"_a = nb::none())
      .def_ro("rule", &Diagnostic::rule)
      .def_prop_ro("file", [](Self d) { return d.location.file; })
      .def_prop_ro("line", [](Self d) { return d.location.line; })
      .def_prop_ro("end_line", [](Self d) { return d.location.end_line; })
      .def_prop_ro("fields", &fields_of)
      .def("field", &Diagnostic::field, "name"_a, "Empty if it has no such field.")
      .def_prop_ro("severity", [](Self d) { return name_of(d.severity()); })
      .def_prop_ro(
          "message", [](Self d) { return d.message(); }, "In English.")
      .def_prop_ro(
          "remedy", [](Self d) { return remedy_of(d, "en"); }, "In English.")
      .def(
          "title_in",
          [](Self d, std::string_view lang) {
            return find_rule(d.rule).title.in(lang_named(lang));
          },
          "lang"_a)
      .def(
          "message_in", [](Self d, std::string_view lang) { return d.message(lang_named(lang)); },
          "lang"_a)
      .def(
          "steps_in", [](Self d, std::string_view lang) { return d.steps(lang_named(lang)); },
          "lang"_a)
      .def("remedy_in", &remedy_of, "lang"_a)
      .def("as_dict", &as_dict, "lang"_a = "en", "The shape of a finding in every JSON output.")
      .def("replace", &changed, nb::kw_only(), "file"_a = nb::none(), "line"_a = nb::none(),
           "end_line"_a = nb::none(), "fields"_a = nb::none(), "severity"_a = nb::none())
      .def(
          "__eq__", [](Self a, Self b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](Self d) { return std::hash<std::string>{}(to_json(d)); })
      .def("__repr__", [](Self d) { return nb::str("Diagnostic{}").format(as_tuple(d)); })
      .def(
          "__reduce__", [](Self d) { return nb::make_tuple(nb::type<Diagnostic>(), as_tuple(d)); },
          nb::sig("def __reduce__(self) -> tuple[object, ...]"));
}

/// A rule as one language shows it.
struct RuleView {
  const RuleInfo& rule;
  Lang lang;
};

void bind_rules(nb::module_& m) {
  static constexpr const char* sources[] = {"scan", "run", "port", "op-check"};
  static constexpr const char* categories[] = {"operators", "weights",     "performance",  "memory",
                                               "boundary",  "concurrency", "configuration"};
  static constexpr const char* impacts[] = {"high", "medium", "low"};
  using Self = const RuleView&;
  nb::class_<RuleView>(m, "Rule", "A rule's entry in the registry, in one language.")
      .def_prop_ro("name", [](Self v) { return v.rule.name; })
      .def_prop_ro("source", [](Self v) { return sources[static_cast<int>(v.rule.source)]; })
      .def_prop_ro("severity", [](Self v) { return name_of(v.rule.severity); })
      .def_prop_ro("is_rejection", [](Self v) { return v.rule.is_rejection; })
      .def_prop_ro("category", [](Self v) { return categories[static_cast<int>(v.rule.category)]; })
      .def_prop_ro("impact", [](Self v) { return impacts[static_cast<int>(v.rule.impact)]; })
      .def_prop_ro("effort", [](Self v) { return v.rule.effort; })
      .def_prop_ro("title", [](Self v) { return v.rule.title.in(v.lang); })
      .def_prop_ro("problem", [](Self v) { return v.rule.problem.in(v.lang); })
      .def_prop_ro("steps", [](Self v) { return v.rule.steps_for("FILE", v.lang); })
      .def_prop_ro("before", [](Self v) { return v.rule.before; })
      .def_prop_ro("after", [](Self v) { return v.rule.after; })
      .def_prop_ro("example_file", [](Self v) { return v.rule.example_file; })
      .def_prop_ro("example_chip", [](Self v) { return v.rule.example_chip; });
  m.def(
      "find_rule",
      [](std::string_view name, std::string_view lang) {
        return RuleView{find_rule(name), lang_named(lang)};
      },
      "name"_a, "lang"_a = "en");
  m.def("rule_names", [] {
    std::vector<std::string_view> names;
    for (const RuleInfo* rule : registered_rules()) names.push_back(rule->name);
    return names;
  });
  // Each module has its own copy of the registry, and this one's is the one that Python reads.
  m.def("_register_scan_rules", [](const nb::capsule& rules) {
    register_rules(RuleSource::scan, *static_cast<const std::vector<RuleInfo>*>(rules.data()));
  });
}

}  // namespace

NB_MODULE(diagnostics, m) {
  // For all our modules. An object that a cache still holds when Python ends is no leak.
  nb::set_leak_warnings(false);
  bind_diagnostic(m);
  bind_rules(m);
}
