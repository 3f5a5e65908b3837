#include "scan/analysis/values.h"

#include <algorithm>

#include "scan/analysis/code.h"
#include "scan/devices.h"

namespace npuport::scan {
namespace {

bool is_float64(const PythonFile& file, Node dtype) {
  return file.flow.any_source(dtype, [&](Node source) {
    const bool is_choice = source.parent().is({"conditional_expression", "list", "tuple"});
    return !is_choice && is_one_of(file.names.resolve(source),
                                   {"torch.float64", "torch.double", "torch.complex128",
                                    "torch.cdouble", "torch.DoubleTensor"});
  });
}

bool is_host(Node device) {
  return device.is("none") || literal(device) == "cpu" ||
         (device.is("call") && literal(device["arguments"].child(0)) == "cpu");
}

}  // namespace

std::vector<Node> device_arguments(const Call& call) {
  std::vector<Node> found;
  const bool moves =
      call.receiver && call.name.empty() && is_one_of(call.method, {"to", "to_empty"});
  if (moves ||
      is_one_of(call.name, {"torch.device", "torch.set_default_device", "torch.Generator"})) {
    found.push_back(call.positional(0));
  }
  if (moves || is_under(call.name, "torch") || call.method.starts_with("new_")) {
    if (!is_under(call.name, "torch.cuda")) found.push_back(call.keyword("device"));
  }
  if (call.name == "torch.load") found.push_back(call.argument(1, "map_location"));
  std::erase(found, Node());
  return found;
}

bool is_settings_object(Node node) {
  for (const Node part : node.walk()) {
    if (part.is("call")) return false;
  }
  return has_word(names_in(node), {"args", "cfg", "conf", "config", "configs", "flags", "hparams",
                                   "hps", "opt", "opts", "options", "settings"}) &&
         (!node.is("subscript") || literal(node["subscript"]));
}

bool is_parsed_options(const PythonFile& file, Node node) {
  return file.flow.any_source(
      node, [](Node source) { return name_of(source["function"]) == "parse_args"; });
}

bool is_record(const PythonFile& file, Node node) {
  return is_parsed_options(file, node) || file.flow.any_source(node, [&](Node source) {
    const Call* call = file.call_at(source);
    if (!call) return false;
    const Node definition = file.flow.definition_of(*call);
    return is_one_of(call->name, {"argparse.Namespace", "types.SimpleNamespace"}) ||
           (definition.is("class_definition") && !definition["superclasses"].child(0));
  });
}

bool is_tensor(const PythonFile& file, Node node) {
  const bool is_annotated = file.flow.any_source(node, [&](Node source) {
    return file.names.resolve(source.parent()["type"].child(0)) == "torch.Tensor";
  });
  return is_annotated || trace_tensor(file, node, [](const Call& call) -> std::optional<bool> {
           if (before_last(call.name, '.') == "torch") return call.method != "load";
           return call.method == "cuda" ? std::optional(true) : std::nullopt;
         });
}

bool may_be_device(const PythonFile& file, Node node) {
  return file.flow.any_source(node, [&](Node source) {
    if (const Call* call = file.call_at(source)) {
      if (call->method == "str") return names_a_device(names_in(call->positional(0)));
      return names_a_device(names_in(call->function)) || names_a_device(name_of(source));
    }
    if (source.is("string")) return literal(source) == "cpu";
    if (name_of(source) == "type") return true;
    return names_a_device(name_of(source));
  });
}

bool may_be_device_index(const PythonFile& file, Node node) {
  bool is_number = false;
  bool is_named_so = false;
  bool is_device = false;
  for (const Node source : file.flow.sources(node)) {
    const Call* call = file.call_at(source);
    const bool is_remainder = source.is("binary_operator") && !source.child(0).is("string") &&
                              operator_after(source.child(0)) == "%";
    const bool counts =
        call && is_one_of(call->method, {"int", "get_rank", "get_local_rank", "current_device"});
    if (source.is("integer") || is_remainder || counts) {
      is_number = true;
    } else if (source.is("identifier") && !is_variable_use(source)) {
      const Node origin = source.parent();
      is_number |= origin["type"].text() == "int" || origin["right"].text().starts_with("range(");
    }
    is_named_so |= names_a_device_index(name_of(source));
    is_device |= source.is("string") || (call && call->name == "torch.device") ||
                 (call && call->name == "npu_compat.get_device");
  }
  return is_number || (is_named_so && !is_device);
}

bool targets_accelerator(const PythonFile& file, const Call& call) {
  if (call.name == "npu_compat.to_device") return true;
  if (call.receiver && call.name.empty() && call.method == "cuda") return true;
  if (is_one_of(call.name, {"torch.device", "torch.load"})) return false;
  return std::ranges::any_of(device_arguments(call), [&](Node device) {
    if (is_host(device)) return false;
    return device.parent().is("keyword_argument") || device.is("string") ||
           file.is_ported(device) || may_be_device(file, device) ||
           may_be_device_index(file, device);
  });
}

bool sets_dtype(const PythonFile& file, const Call& call) {
  if (call.keyword("dtype") ||
      is_one_of(call.method, {"float", "half", "bfloat16", "long", "int", "bool", "type", "type_as",
                              "item", "tolist", "numpy", "size", "argmax", "argmin"})) {
    return true;
  }
  // What to() takes, if it is no device, is a dtype or a tensor that has one.
  const auto is_device = [&](Node argument) {
    return may_be_device(file, argument) || may_be_device_index(file, argument) ||
           file.flow.any_source(argument, [&](Node source) {
             return source.is("string") ||
                    (file.is_ported(source) && name_of(source) != "BFLOAT16");
           });
  };
  return call.method == "to" && !std::ranges::all_of(call.positionals(), is_device);
}

bool makes_float64(const PythonFile& file, const Call& call) {
  if (call.name.empty() && call.receiver) {
    if (call.method == "double") return true;
    if (is_one_of(call.method, {"to", "type"})) {
      for (const Node argument : call.positionals()) {
        if (is_float64(file, argument)) return true;
      }
    }
  }
  return call.name == "torch.DoubleTensor" || is_float64(file, call.keyword("dtype"));
}

bool trace_tensor(const PythonFile& file, Node node,
                  const std::function<std::optional<bool>(const Call&)>& judge) {
  constexpr std::size_t most_steps = 64;
  std::vector<Node> steps = {node};
  const auto follow = [&](Node step) {
    if (step && steps.size() < most_steps && std::ranges::find(steps, step) == steps.end())
      steps.push_back(step);
  };
  for (std::size_t next = 0; next < steps.size(); ++next) {
    for (const Node source : file.flow.sources(steps[next])) {
      if (const Call* call = file.call_at(source)) {
        if (const std::optional<bool> answer = judge(*call)) {
          if (*answer) return true;
        } else {
          follow(call->name.empty() ? call->receiver : call->positional(0));
          // These promote their operands, so any of them can decide the dtype.
          if (is_one_of(call->method, {"add", "sub", "mul", "div", "pow", "outer", "einsum"})) {
            for (const Node operand : call->positionals()) follow(operand);
          }
        }
      } else if (source.is({"binary_operator", "unary_operator", "list", "tuple"})) {
        for (const Node operand : source.children()) follow(operand);
      } else if (source.is("subscript")) {
        follow(source["value"]);
      }
    }
  }
  return false;
}

bool is_float64_tensor(const PythonFile& file, Node node) {
  return trace_tensor(file, node, [&](const Call& call) -> std::optional<bool> {
    if (makes_float64(file, call)) return true;
    if (sets_dtype(file, call) || call.name == "npu_compat.narrow") return false;
    return std::nullopt;
  });
}

bool is_complex_tensor(const PythonFile& file, Node node) {
  return trace_tensor(file, node, [&](const Call& call) -> std::optional<bool> {
    if (is_one_of(call.name, {"torch.polar", "torch.complex", "torch.view_as_complex"}))
      return true;
    if (is_under(call.name, "torch.fft")) {
      return call.method.ends_with("fft") && !contains(call.method, "irfft");
    }
    if (sets_dtype(file, call) || is_one_of(call.method, {"view_as_real", "abs", "angle", "len"})) {
      return false;
    }
    return std::nullopt;
  });
}

}  // namespace npuport::scan
