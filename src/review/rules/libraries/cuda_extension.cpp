#include "review/libraries.h"
#include "review/python/guards.h"
#include "review/python/python_file.h"

namespace npuport::review::rules::cuda_extension {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "cuda-extension",
    .category = Category::boundary,
    .impact = Impact::high,
    .effort = 3,
    .title = {"Compiled CUDA extension", "编译型 CUDA 扩展"},
    .problem = {"The extension is built by nvcc, and runs only on CUDA.",
                "该扩展由 nvcc 编译，只能在 CUDA 上运行。"},
    .steps = {"Use the project's plain-torch version or a matching `torch_npu` operator, if "
              "there is one.\n"
              "Otherwise rewrite its kernels in Ascend C, and build it with `NpuExtension`.",
              "若项目自带原生 torch 实现或有对应的 `torch_npu` 算子，请改用它。\n"
              "否则用 Ascend C 重写其核函数，并用 `NpuExtension` 构建。"},
    .before =
        "import fused_cuda\n"
        "out = fused_cuda.forward(x)\n",
    .python = check,
};

static bool is_extension(const PythonFile& file, std::string_view name) {
  const std::string dotted = concat({".", name, "."});
  for (const std::string& extension : file.project.extensions) {
    if (contains(dotted, concat({extension.starts_with('.') ? "" : ".", extension, "."})))
      return true;
    // `from . import _C`, within the package
    if (name.starts_with('.') && contains(dotted, concat({".", after_last(extension, '.'), "."})) &&
        file.project.layout.file_of(name, file.path).empty())
      return true;
  }
  // One that is built elsewhere mostly says so in its name.
  const std::string_view top = before_first(name, '.');
  return has_word(top, {"cuda"}) && file.is_third_party(top) && !find_library(top, file.target()) &&
         !file.project.layout.has_module_named(top);
}

static bool builds_cuda(const PythonFile& file, const Call& call) {
  if (call.method == "CUDAExtension") return true;
  if (!is_under(call.name, "torch.utils.cpp_extension") || !call.method.starts_with("load")) {
    return call.function.is("identifier") && contains(file.text, "CUDAExtension") &&
           file.flow.any_source(call.function,
                                [](Node source) { return name_of(source) == "CUDAExtension"; });
  }
  return has_word(call.node.text(), {"cu", "cuda"}) || has_word(file.text, {"cu", "cuda"});
}

static void check(PythonFile& file) {
  const auto report = [&](Node node, std::string_view api, std::optional<Verdict> verdict = {}) {
    file.report(node, {.api = std::string(api),
                       .replacement = "Ascend C",
                       .note = verdict ? file.say({"The program goes on without it.",
                                                   "缺少它时程序仍会继续运行。"})
                                       : "",
                       .verdict = verdict,
                       .needs_cuda = true});
  };
  for (const Call& call : file.calls) {
    if (builds_cuda(file, call)) report(call.function, call.method);
  }
  for (const Import& import : file.names.imports()) {
    if (!is_extension(file, import.path)) continue;
    const bool is_optional = is_optional_import(import.statement);
    report(import.item, import.path, is_optional ? std::optional(Verdict::guarded) : std::nullopt);
    // Unlike a library's, its calls are often the only path, whatever becomes of the import.
    for (const Reference& reference : file.references) {
      if (reference.import == &import && reference.node.field() == "function")
        report(reference.node, reference.name);
    }
  }
}

}  // namespace npuport::review::rules::cuda_extension
