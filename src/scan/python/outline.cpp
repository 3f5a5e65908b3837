#include "scan/python/outline.h"

#include <algorithm>

#include "scan/analysis/code.h"
#include "scan/libraries.h"

namespace npuport::scan {
namespace {

std::vector<std::string> roles_of(const PythonFile& file) {
  const auto uses = [&](Words names) {
    return std::ranges::any_of(names, [&](auto name) { return refers_to(file, name); });
  };
  const auto calls = [&](std::string_view method) { return calls_method(file, {method}); };

  std::vector<std::string> roles;
  const auto add = [&](bool holds, Text role) {
    if (holds) roles.push_back(file.translate(role));
  };
  add(uses({"torch.nn"}) && defines_method(file, "forward"), {"model", "模型"});
  add(calls("backward") && calls("step"), {"training loop", "训练循环"});
  add(calls("eval") && !calls("backward") && uses({"torch"}), {"inference", "推理"});
  add(uses({"torch.utils.data", "datasets", "numpy.load", "numpy.loadtxt", "numpy.genfromtxt",
            "scipy.io", "pandas.read_csv", "h5py"}),
      {"data loading", "数据加载"});
  add(uses({"torch.distributed"}), {"distributed", "分布式"});
  add(uses({"torch.save", "torch.load", "safetensors"}), {"checkpoints", "权重读写"});
  add(uses({"triton", "torch.utils.cpp_extension"}), {"custom kernels", "自定义算子"});
  add(uses({"argparse", "click", "fire", "typer"}), {"command line", "命令行"});
  return roles;
}

/// It may run over a few lines, each of which goes on in lower case.
std::string first_sentence(std::string_view docstring) {
  constexpr std::size_t enough = 200;
  std::string text;
  for (std::string_view line : split(trim(docstring), '\n')) {
    line = trim(line);
    const bool goes_on = !line.empty() && line.front() >= 'a' && line.front() <= 'z';
    if (!text.empty() && (!goes_on || text.ends_with('.') || text.size() > enough)) break;
    append(text, " ", line);
  }
  return text;
}

std::vector<Node> setup_strings(const PythonFile& file, std::string_view keyword) {
  std::vector<Node> found;
  for (const Call& call : file.calls) {
    if (!is_one_of(call.name, {"setuptools.setup", "distutils.core.setup"})) continue;
    for (const Node source : file.flow.sources(call.keyword(keyword))) {
      if (!source.is({"list", "tuple", "dictionary", "binary_operator"})) continue;
      for (const Node node : source.walk()) {
        if (literal(node) && node.parent().is({"list", "tuple"})) found.push_back(node);
      }
    }
  }
  return found;
}

}  // namespace

Outline outline_of(const PythonFile& file) {
  Outline outline{.roles = roles_of(file)};
  const Node root = file.tree.root();
  outline.summary = first_sentence(string_body(root.child(0).child(0)));

  for (Node statement : root.children()) {
    if (statement.is("decorated_definition")) statement = statement["definition"];
    if (statement.is("class_definition")) outline.classes.emplace_back(statement["name"].text());
    if (statement.is("function_definition"))
      outline.functions.emplace_back(statement["name"].text());
    outline.has_main |=
        contains(names_in(statement["condition"]), "__main__") ||
        (statement.is("expression_statement") && contains(names_in(statement), " parse_args"));
    outline.runs_code |=
        statement.is({"for_statement", "while_statement", "with_statement"}) ||
        (statement.is("expression_statement") && statement.text().starts_with("print("));
  }

  const Layout& layout = file.project.layout;
  for (const Import& import : file.names.imports()) {
    const std::string_view top = before_first(import.path, '.');
    const chips::Row* library = find_library(import.path, file.target());
    if (file.is_third_party(top) && (library || !layout.has_module_named(top))) {
      if (import.is_adapted || file.project.extensions.contains(top)) continue;
      outline.libraries.emplace(library ? std::string(library->key()) : normalised(top));
    } else if (!file.project.options.standard_modules.contains(top)) {
      outline.own_files.insert(layout.file_of(import.path, file.path));
    }
  }
  return outline;
}

Strings extensions_built_by(const PythonFile& file) {
  Strings names;
  for (const Call& call : file.calls) {
    const auto names_it = [](Node source) { return name_of(source) == "CUDAExtension"; };
    if (!call.name.ends_with(".CUDAExtension") && !file.flow.any_source(call.function, names_it))
      continue;
    for (const Node source : file.flow.sources(call.argument(0, "name"))) {
      // f"{package}._C" gives "._C", which matches the end of an import's path.
      if (source.is("string")) names.emplace(after_last(string_body(source), '}'));
    }
  }
  names.erase("");
  return names;
}

std::vector<std::string> commands_of_setup(const PythonFile& file) {
  std::vector<std::string> commands;
  for (const Node string : setup_strings(file, "entry_points")) {
    if (contains(string.parent().parent()["key"].text(), "console_scripts")) {
      commands.emplace_back(trim(before_first(string_body(string), '=')));
    }
  }
  return commands;
}

}  // namespace npuport::scan
