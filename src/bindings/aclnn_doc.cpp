#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "aclnn_doc/definition.h"
#include "aclnn_doc/doc.h"
#include "bindings/grammar.h"

namespace nb = nanobind;
using namespace npuport;
using namespace npuport::aclnn_doc;
using bindings::grammar;

namespace {

#define FIELD(Class, name) def_ro(#name, &Class::name)

void bind_doc(nb::module_& m) {
  nb::class_<Place>(m, "Place")
      .def(nb::init<std::string, int>())
      .FIELD(Place, file)
      .FIELD(Place, line)
      .def("__str__", &Place::text);
  nb::class_<Limits>(m, "Limits")
      .def(nb::init<>())
      .FIELD(Limits, dtypes)
      .FIELD(Limits, ranks)
      .FIELD(Limits, last_axis_max)
      .FIELD(Limits, last_axis_step)
      .FIELD(Limits, choices)
      .FIELD(Limits, unread);
  nb::enum_<DtypeStatement::Verb>(m, "Verb")
      .value("unread", DtypeStatement::Verb::unread)
      .value("excludes", DtypeStatement::Verb::excludes)
      .value("only", DtypeStatement::Verb::only)
      .value("supports", DtypeStatement::Verb::supports)
      .value("adds", DtypeStatement::Verb::adds);
  nb::class_<DtypeStatement>(m, "DtypeStatement")
      .FIELD(DtypeStatement, verb)
      .FIELD(DtypeStatement, names)
      .FIELD(DtypeStatement, dtypes)
      .FIELD(DtypeStatement, text);
  nb::class_<Note>(m, "Note").FIELD(Note, chips).FIELD(Note, tagged).FIELD(Note, statements);
  nb::class_<Row>(m, "Row")
      .def(nb::init<>())
      .FIELD(Row, name)
      .FIELD(Row, direction)
      .FIELD(Row, description)
      .FIELD(Row, usage)
      .FIELD(Row, dtypes)
      .FIELD(Row, format)
      .FIELD(Row, ranks)
      .FIELD(Row, regular)
      .FIELD(Row, direction_heading);
  nb::class_<Parameter>(m, "Parameter")
      .FIELD(Parameter, c_name)
      .FIELD(Parameter, c_type)
      .FIELD(Parameter, row)
      .FIELD(Parameter, limits);
  nb::class_<Prototype>(m, "Prototype")
      .FIELD(Prototype, name)
      .FIELD(Prototype, parameters)
      .FIELD(Prototype, regular)
      .FIELD(Prototype, notes)
      .FIELD(Prototype, errors);
  nb::class_<Doc>(m, "Doc")
      .FIELD(Doc, prototypes)
      .FIELD(Doc, chips)
      .FIELD(Doc, excluded_chips)
      .FIELD(Doc, tagged)
      .FIELD(Doc, summary)
      .FIELD(Doc, constraints)
      .FIELD(Doc, notes);
  m.def("dtypes_in", &dtypes_in);
  m.def("read_doc", [](const std::string& file, std::string_view text, nb::handle html) {
    return read_doc(file, text, grammar(html));
  });
}

void bind_definition(nb::module_& m) {
  nb::class_<Port>(m, "Port")
      .FIELD(Port, name)
      .def_prop_ro("is_input", [](const Port& port) { return port.role == Port::Role::input; })
      .FIELD(Port, optional)
      .FIELD(Port, dtypes)
      .FIELD(Port, default_value)
      .def_prop_ro("kind", [](const Port& port) { return name_of(port.kind); });
  nb::class_<Definition>(m, "Definition")
      .FIELD(Definition, name)
      .FIELD(Definition, ports)
      .FIELD(Definition, chips);
  m.def("read_definition", [](const std::string& file, std::string_view text, nb::handle cpp) {
    return read_definition(file, text, grammar(cpp));
  });
}

}  // namespace

NB_MODULE(aclnn_doc, m) {
  const nb::exception<InputError> error(m, "InputError",
                                        nb::module_::import_("npuport.errors").attr("UsageError"));
  bind_doc(m);
  bind_definition(m);
}
