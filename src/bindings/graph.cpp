#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "graph/call_sites.h"
#include "graph/recorder.h"

namespace nb = nanobind;
using namespace npuport::graph;

namespace {

using Source = std::tuple<nb::object, std::string, std::string, int>;

c10::TensorImpl* impl_of(nb::handle tensor) {
  return static_cast<c10::TensorImpl*>(PyLong_AsVoidPtr(tensor.attr("_cdata").ptr()));
}

nb::list to_python(const std::vector<TensorUse>& uses) {
  nb::list list;
  for (const TensorUse& use : uses) {
    list.append(nb::make_tuple(use.value, use.slot, use.type, nb::tuple(nb::cast(use.sources))));
  }
  return list;
}

nb::dict scalars_of(const Operator& op) {
  nb::dict scalars;
  for (const auto& [name, value] : op.scalars) scalars[name.c_str()] = value;
  return scalars;
}

nb::tuple to_python(const Trace& trace, const CallSites& sites) {
  nb::list operators;
  for (const Operator& op : trace.operators) {
    operators.append(nb::make_tuple(op.name, op.space, to_python(op.inputs), to_python(op.outputs),
                                    scalars_of(op), op.site.stack, op.site.module, op.backward,
                                    op.composite));
  }
  nb::list composites;
  for (const Operator& op : trace.composites) {
    composites.append(nb::make_tuple(op.name, op.space, to_python(op.inputs), scalars_of(op)));
  }
  nb::list types;
  for (const TensorType& type : trace.types) {
    types.append(nb::make_tuple(type.dtype, type.shape, type.strides, type.device));
  }
  nb::list frames;
  for (const CallSites::Frame& frame : sites.frames()) {
    frames.append(nb::make_tuple(frame.caller, nb::handle(frame.code.get()),
                                 nb::handle(frame.globals.get()), frame.line));
  }
  return nb::make_tuple(operators, composites, types, frames);
}

nb::tuple record(const nb::callable& program, const std::vector<Source>& sources,
                 nb::handle call_code, const std::vector<std::uintptr_t>& modules) {
  CallSites sites(call_code.ptr(), modules);
  Recorder recorder([&] { return sites.current(); });
  for (const auto& [tensor, kind, name, module] : sources) {
    recorder.source(impl_of(tensor), kind, name, {.module = module});
  }
  for (const auto [name, tensor] : nb::cast<nb::dict>(program())) {
    recorder.sink(impl_of(tensor), nb::cast<std::string>(name));
  }
  return to_python(recorder.finish(), sites);
}

}  // namespace

// A trace has many thousands of operators, and tuples are the quickest way to hand them over.
#define USES "list[tuple[int, str, int, tuple[int, ...]]]"

NB_MODULE(graph, m) {
  m.def("record", &record,
        nb::sig("def record(program: collections.abc.Callable[[], dict[str, torch.Tensor]], "
                "sources: collections.abc.Sequence[tuple[torch.Tensor, str, str, int]], "
                "call_code: types.CodeType, modules: collections.abc.Sequence[int], /) -> tuple["
                "list[tuple[str, str, " USES ", " USES ", dict[str, typing.Any], int, int, bool, "
                "int]], list[tuple[str, str, " USES ", dict[str, typing.Any]]], "
                "list[tuple[str, list[int], list[int], str]], "
                "list[tuple[int, types.CodeType, dict[str, typing.Any], int]]]"),
        "Run `program`, which returns its outputs by name. Import torch first.\n\n"
        "A source is a tensor, its kind, its name and its module's index. The results are the "
        "structs of src/graph/trace.h and src/graph/call_sites.h as tuples.");
}
