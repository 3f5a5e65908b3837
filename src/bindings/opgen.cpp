#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/grammar.h"
#include "opgen/consistency.h"
#include "opgen/draft.h"
#include "opgen/kernel.h"
#include "opgen/machine.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace npuport;
using namespace npuport::opgen;
using bindings::grammar;

namespace {

constexpr const char* kOlder[] = {"", "aclnn", "legacy", "error"};

Spec::Older older_named(std::string_view name) {
  return static_cast<Spec::Older>(std::ranges::find(kOlder, name) - kOlder);
}

template <class Item>
std::string_view kind_of(const Item& item) {
  return name_of(item.kind);
}

#define FIELD(Class, name) def_ro(#name, &Class::name)

void bind_inputs(nb::module_& m) {
  nb::class_<Argument>(m, "Argument")
      .FIELD(Argument, c_name)
      .FIELD(Argument, name)
      .FIELD(Argument, c_type)
      .FIELD(Argument, line)
      .FIELD(Argument, read)
      .FIELD(Argument, written)
      .FIELD(Argument, optional)
      .FIELD(Argument, description)
      .FIELD(Argument, row)
      .FIELD(Argument, limits)
      .FIELD(Argument, untested_dtypes)
      .def_prop_ro("kind", kind_of<Argument>);
  nb::class_<Prototype>(m, "Prototype")
      .FIELD(Prototype, name)
      .FIELD(Prototype, place)
      .FIELD(Prototype, constraints)
      .FIELD(Prototype, errors)
      .FIELD(Prototype, arguments);
  nb::class_<ApiDoc>(m, "ApiDoc")
      .FIELD(ApiDoc, file)
      .FIELD(ApiDoc, prototypes)
      .FIELD(ApiDoc, chips)
      .FIELD(ApiDoc, explanation)
      .FIELD(ApiDoc, summary);
  m.def("interpret", &interpret);
  m.def("conflicts", &conflicts);
  m.def("draft_schema", &draft_schema, "prototype"_a, "definition"_a.none(), "name"_a);
}

void bind_spec(nb::module_& m) {
  nb::class_<Document>(m, "Document")
      .def("__init__",
           [](Document* self, std::string name, int line, int last_line, std::string_view shape,
              std::string text, std::vector<Document> items) {
             const auto form = shape == "mapping"    ? Document::Shape::map
                               : shape == "sequence" ? Document::Shape::list
                                                     : Document::Shape::text;
             new (self) Document{std::move(name), line, last_line, form, std::move(text),
                                 std::move(items)};
           })
      .FIELD(Document, name)
      .FIELD(Document, line)
      .FIELD(Document, last_line)
      .FIELD(Document, text)
      .FIELD(Document, items)
      .def("find", &Document::find, nb::rv_policy::reference_internal);
  nb::class_<Parameter>(m, "Parameter")
      .FIELD(Parameter, name)
      .FIELD(Parameter, type)
      .FIELD(Parameter, optional)
      .FIELD(Parameter, alias)
      .FIELD(Parameter, keyword_only)
      .def_prop_ro("kind", kind_of<Parameter>)
      .def_prop_ro("mutated", &Parameter::mutated)
      .def_prop_ro("default", &Parameter::python_default)
      .def("cpp_type", &Parameter::cpp_type, "symbolic"_a = false);
  nb::class_<Schema>(m, "Schema")
      .FIELD(Schema, name)
      .FIELD(Schema, overload)
      .FIELD(Schema, parameters)
      .FIELD(Schema, results)
      .def_prop_ro("full_name", &Schema::full_name)
      .def_prop_ro("text", &Schema::text)
      .def_prop_ro("cpp_result", &Schema::cpp_result)
      .def_prop_ro("python_parameters", &Schema::python_parameters)
      .def("cpp_name", &Schema::cpp_name, "symbolic"_a = false);
  nb::class_<Field>(m, "Field").FIELD(Field, name).FIELD(Field, text).FIELD(Field, place);
  nb::class_<SpecCall>(m, "SpecCall").FIELD(SpecCall, api_doc).FIELD(SpecCall, when);
  nb::class_<Spec>(m, "Spec")
      .FIELD(Spec, file)
      .FIELD(Spec, calls)
      .FIELD(Spec, definition)
      .FIELD(Spec, name)
      .FIELD(Spec, schema)
      .FIELD(Spec, summary)
      .FIELD(Spec, since)
      .FIELD(Spec, exposed)
      .FIELD(Spec, graph)
      .FIELD(Spec, internal_format)
      .FIELD(Spec, backward)
      .FIELD(Spec, raises_on_950)
      .FIELD(Spec, dtypes)
      .FIELD(Spec, samples)
      .def_prop_ro("below_950",
                   [](const Spec& spec) { return kOlder[static_cast<int>(spec.below_950)]; });
  m.attr("LAST_DTYPE_OF_OLDEST_TORCH") = kLastDtypeOfOldestTorch;
  m.attr("SPEC_FORMAT") = kSpecFormat;
  m.def("read_schema", &read_schema);
  m.def("read_spec", &read_spec);
}

void bind_plan(nb::module_& m) {
  nb::class_<Value>(m, "Value")
      .FIELD(Value, cpp)
      .FIELD(Value, python)
      .FIELD(Value, variable)
      .def_prop_ro("kind", kind_of<Value>);
  nb::class_<Step>(m, "Step").FIELD(Step, name).FIELD(Step, value);
  nb::class_<Check>(m, "Check")
      .FIELD(Check, limit)
      .FIELD(Check, parameter)
      .FIELD(Check, condition)
      .FIELD(Check, message)
      .FIELD(Check, source)
      .FIELD(Check, broken_by);
  nb::class_<Passed>(m, "Passed")
      .FIELD(Passed, argument)
      .FIELD(Passed, value)
      .FIELD(Passed, is_output);
  nb::class_<Call>(m, "Call")
      .FIELD(Call, prototype)
      .FIELD(Call, when)
      .FIELD(Call, checks)
      .FIELD(Call, passed)
      .FIELD(Call, defaults)
      .FIELD(Call, reference);
  nb::class_<Probe>(m, "Probe").FIELD(Probe, subject);
  nb::class_<Function>(m, "Function")
      .FIELD(Function, schema)
      .FIELD(Function, limits)
      .FIELD(Function, lets)
      .FIELD(Function, checks)
      .FIELD(Function, tensors)
      .FIELD(Function, choices)
      .FIELD(Function, returns);
  nb::class_<Question>(m, "Question")
      .FIELD(Question, key)
      .FIELD(Question, name)
      .FIELD(Question, text);
  nb::class_<Plan>(m, "Plan")
      .FIELD(Plan, functions)
      .FIELD(Plan, public_wrapper)
      .FIELD(Plan, questions);
  m.def("chosen_prototype", &chosen_prototype);
  m.def("make_plan",
        [](const Spec& spec, const Schema& schema, const std::vector<Prototype>& prototypes,
           nb::handle python) { return make_plan(spec, schema, prototypes, grammar(python)); });
  m.def("kernel_file",
        [](const Plan& plan, std::string_view older, const std::vector<Schema>& raising) {
          return kernel_file(plan, older_named(older), raising);
        });
  m.def("kernel_functions", [](const Plan& plan, std::string_view older) {
    return kernel_functions(plan, older_named(older));
  });
  m.def("probes_in", &probes_in);
  m.def("only_950_guard", &only_950_guard);
  m.def("bare_name", &bare_name);
}

void bind_checkout(nb::module_& m) {
  nb::class_<AclnnCall>(m, "AclnnCall").FIELD(AclnnCall, aclnn);
  nb::class_<CppFunction>(m, "CppFunction")
      .FIELD(CppFunction, name)
      .FIELD(CppFunction, space)
      .FIELD(CppFunction, place)
      .FIELD(CppFunction, last_line)
      .FIELD(CppFunction, body_line)
      .FIELD(CppFunction, calls);
  nb::class_<MetaFunction>(m, "MetaFunction")
      .FIELD(MetaFunction, name)
      .FIELD(MetaFunction, place)
      .FIELD(MetaFunction, last_line)
      .FIELD(MetaFunction, decorator_line)
      .FIELD(MetaFunction, shared);
  m.def("cpp_functions", [](const std::string& file, std::string_view text, nb::handle cpp) {
    return cpp_functions(file, text, grammar(cpp));
  });
  m.def("meta_functions", [](const std::string& file, std::string_view text, nb::handle python) {
    return meta_functions(file, text, grammar(python));
  });
  m.def("check_signature",
        [](const Schema& schema, bool symbolic, const std::vector<CppFunction>& candidates) {
          return check_signature(schema, symbolic, candidates);
        });
  m.def("check_meta", &check_meta);
  m.def("check_derivative", &check_derivative);
  m.def("check_call", &check_call);
  m.def("generated_call", &generated_call);
}

}  // namespace

NB_MODULE(opgen, m) {
  nb::module_::import_("npuport._native.diagnostics");
  nb::module_::import_("npuport._native.aclnn_doc");
  bind_inputs(m);
  bind_spec(m);
  bind_plan(m);
  bind_checkout(m);
}
