#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/finding.h"
#include "chips/chip.h"
#include "chips/support.h"
#include "chips/table.h"

namespace nb = nanobind;
using npuport::Finding;
using namespace nb::literals;
using namespace npuport::chips;

namespace {

nb::dict as_dict(const Finding& finding) {
  nb::dict fields;
  fields["rule"] = finding.rule;
  fields["file"] = finding.file;
  fields["line"] = finding.line;
  fields["end_line"] = finding.end_line;
  fields["message"] = finding.message;
  fields["remedy"] = finding.remedy;
  return fields;
}

nb::tuple as_tuple(const Finding& f) {
  return nb::make_tuple(f.rule, f.file, f.line, f.end_line, f.message, f.remedy);
}

void bind_finding(nb::module_& m) {
  nb::class_<Finding>(m, "Finding")
      .def(nb::init<std::string, std::string, int, int, std::string, std::string>(), "rule"_a,
           "file"_a, "line"_a, "end_line"_a, "message"_a, "remedy"_a = "")
      .def_ro("rule", &Finding::rule)
      .def_ro("file", &Finding::file)
      .def_ro("line", &Finding::line)
      .def_ro("end_line", &Finding::end_line)
      .def_ro("message", &Finding::message)
      .def_ro("remedy", &Finding::remedy)
      .def("as_dict", &as_dict)
      .def("replace",
           [](const Finding& finding, const nb::kwargs& changes) {
             nb::dict fields = as_dict(finding);
             fields.update(changes);
             return nb::type<Finding>()(**fields);
           })
      .def(
          "__eq__", [](const Finding& a, const Finding& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Finding& f) { return nb::hash(as_tuple(f)); })
      .def("__repr__", [](const Finding& f) { return nb::str("Finding{}").format(as_tuple(f)); })
      .def("__reduce__",
           [](const Finding& f) { return nb::make_tuple(nb::type<Finding>(), as_tuple(f)); });
}

void bind_chip(nb::module_& m) {
  nb::class_<Chip>(m, "Chip")
      .def_ro("name", &Chip::name)
      .def_ro("soc", &Chip::soc)
      .def_ro("memory", &Chip::memory)
      .def_ro("bfloat16", &Chip::bfloat16)
      .def_ro("float8", &Chip::float8)
      .def_ro("simt", &Chip::simt)
      .def(
          "__eq__", [](const Chip& a, const Chip& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Chip& chip) { return std::hash<std::string>{}(chip.soc); })
      .def("__repr__",
           [](const Chip& chip) { return "<Chip " + chip.name + " " + chip.soc + ">"; });
  m.def("all_chips", &all_chips);
  m.def("find_chip", &find_chip, "name"_a);
}

nb::list rows(std::string_view name, const std::optional<Chip>& chip,
              std::optional<std::string_view> torch) {
  Target target;
  if (chip) target.chip = *chip;
  if (torch) target.torch = Version::parse(*torch);

  const Table& table = Table::get(name);
  nb::list rows;
  for (const Row& row : table.rows()) {
    if (chip && !row.applies_to(target)) continue;
    nb::dict cells;
    for (const std::string_view column : table.columns()) cells[nb::cast(column)] = row[column];
    rows.append(cells);
  }
  return rows;
}

using InputTuple = std::tuple<int, std::string, std::vector<std::int64_t>>;

Support support_of(std::string_view name, const std::vector<InputTuple>& given,
                   const std::optional<Chip>& chip) {
  std::vector<Input> inputs;
  for (const auto& [position, dtype, sizes] : given) {
    const Dtype* known = Dtype::find(dtype);
    // A quantized tensor is dispatched to other kernels than those that the tables describe.
    if (known != nullptr && !known->aten.starts_with('Q'))
      inputs.push_back({position, known, sizes});
  }
  Target target;
  if (chip) target.chip = *chip;
  // A dtype that the knowledge base has no name for leaves the others' promotion unknown too.
  if (inputs.size() < given.size()) inputs.clear();
  return aten_support(name, inputs, target);
}

void bind_support(nb::module_& m) {
  nb::class_<Support>(m, "Support")
      .def_ro("verdict", &Support::verdict)
      .def_ro("kernels", &Support::kernels)
      .def_ro("rule", &Support::rule)
      .def_ro("message", &Support::message)
      .def("__repr__", [](const Support& support) {
        return nb::str("<Support {} {}>").format(support.verdict, support.kernels);
      });
  m.def("aten_support", &support_of, "operator"_a, "inputs"_a = nb::tuple(), "chip"_a = nb::none());
}

}  // namespace

NB_MODULE(chips, m) {
  bind_finding(m);
  bind_chip(m);
  bind_support(m);
  m.def("tables", &Table::names);
  m.def("rows", &rows, "table"_a, "chip"_a = nb::none(), nb::kw_only(), "torch"_a = nb::none());
}
