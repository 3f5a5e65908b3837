#include "chips/table.h"
#include "scan/analysis/guards.h"
#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_only_api {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "cuda-only-api",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.5,
    .title = {"CUDA API with no counterpart", "没有对应实现的 CUDA 接口"},
    .problem = {"This part of torch exists only for CUDA.", "torch 的这部分接口只适用于 CUDA。"},
    .steps = {"Look for what it does in `torch.npu`, and call that on an NPU.\n"
              "If the program can do without it, run it only where `npu_compat.DEVICE == "
              "\"cuda\"`.",
              "在 `torch.npu` 中寻找同等功能，并在 NPU 上调用它。\n"
              "若程序并不依赖它，则仅在 `npu_compat.DEVICE == \"cuda\"` 时执行。"},
    .before =
        "import torch\n"
        "torch.cuda.cudart().cudaProfilerStart()\n",
    .python = check,
};

static bool is_cuda_only(const PythonFile& file, std::string_view name) {
  if (!is_under(name, "torch")) return false;
  static const chips::Table& operators = chips::Table::get("scan/cuda_only_operators");
  const std::size_t prefix =
      name.starts_with("torch.ops.aten.") ? 15 : std::min<std::size_t>(6, name.size());
  if (operators.find(before_first(name.substr(prefix), '.'), file.target())) return true;
  if (is_under(name, "torch.backends") || is_under(name, "torch.profiler") ||
      is_under(name, "torch.utils.cpp_extension"))
    return false;
  // Settings of the compiler, such as triton.cudagraphs, are ignored on other devices.
  if (contains(name, ".config.") || name == "torch.Tensor.is_cuda") return false;
  return has_word(name, {"cuda", "nccl", "cudnn", "cublas"});
}

/// `torch.version.cuda` is None on an NPU host, which only parsing or ordering it minds.
static bool minds_none(const PythonFile& file, const Reference& version) {
  const Call* taker = file.call_taking(version.node);
  const Node parent = version.node.parent();
  if (version.name != "torch.version.cuda" || parent.is("subscript")) return true;
  if (parent.is("comparison_operator"))
    return is_one_of(operator_after(parent.child(0)), {"<", "<=", ">", ">="});
  return taker && is_one_of(taker->method, {"float", "int", "parse", "Version", "LooseVersion"});
}

/// `getattr(torch, "cuda").synchronize` and `getattr(torch.cuda, "synchronize")`
static void check_look_ups(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (call.function.text() != "getattr" || !literal(call.positional(1))) continue;
    std::string name =
        concat({file.names.resolve(call.positional(0)), ".", string_body(call.positional(1))});
    if (!is_under(name, "torch.cuda") || !file.is_third_party(name)) continue;
    Node node = call.node;
    for (; node.parent().is("attribute") && is_one_of(name, {"torch.cuda", "torch.cuda.amp"});
         node = node.parent())
      append(name, ".", node.next().text());
    const std::optional<Replacement> substitute = find_replacement(file, name);
    if (substitute && substitute->covers == name && !substitute->name.empty() &&
        !is_assigned(node)) {
      file.report(node,
                  {.api = name,
                   .replacement = std::string(substitute->replacement),
                   .fix = syntax::replace(node.range(), concat({"npu_compat.", substitute->name})),
                   .may_change_results = substitute->may_change_results});
    } else if (file.names.resolve(call.positional(0)) == "torch") {
      file.report(node, {.api = name, .needs_cuda = true});
    }
  }
}

static void check(PythonFile& file) {
  check_look_ups(file);
  port_listed_names(file);
  for (const Import& import : file.names.imports()) {
    if (import.local == "*" && is_under(import.path, "torch.cuda")) {
      file.report(import.statement, {.api = concat({import.path, ".*"})});
    } else if (import.meaning.starts_with("torch._C._cuda") &&
               !is_optional_import(file, import.statement)) {
      // Only a CUDA build has these, so the import itself raises.
      file.report(import.item, {.api = import.meaning, .needs_cuda = true});
    }
  }
  for (const Reference& reference : file.references) {
    if (reference.substitute || !is_cuda_only(file, reference.name) ||
        reference.node.ancestor({"type"}))
      continue;
    if (is_under(reference.name, "torch.version") && !minds_none(file, reference)) continue;
    // The uses of a second name are followed, and asking what a module has runs none of it.
    const Call* taker = file.call_taking(reference.node);
    const bool is_alias = reference.name == "torch.cuda" &&
                          reference.node.parent().is("assignment") &&
                          reference.node.parent()["left"].is("identifier");
    if (is_alias || (taker && taker->method == "hasattr")) continue;
    file.report(reference.node, {.api = reference.name, .needs_cuda = true});
  }
}

}  // namespace npuport::scan::rules::cuda_only_api
