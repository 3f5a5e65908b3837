#include "review/configs/config_file.h"
#include "review/cpp_file.h"

namespace npuport::review::rules::cuda_source {

static void check_build(ConfigFile& file);
static void check_source(CppFile& file);

extern const Rule rule{
    .name = "cuda-source",
    .category = Category::boundary,
    .impact = Impact::high,
    .effort = 3,
    .title = {"CUDA C++ source", "CUDA C++ 源码"},
    .problem = {"The file needs CUDA's compiler, headers or libraries.",
                "该文件依赖 CUDA 的编译器、头文件或库。"},
    .steps = {"Rewrite host calls with ACL (`acl/acl.h`), and kernels in Ascend C.\n"
              "Or use an operator of torch_npu or ATB that does the same.",
              "主机侧调用改用 ACL（`acl/acl.h`），核函数改用 Ascend C 重写。\n"
              "或改用 torch_npu、ATB 中功能相同的算子。"},
    .before =
        "#include <cuda_runtime.h>\n"
        "__global__ void scale(float* x) { x[threadIdx.x] *= 2; }\n",
    .example_file = "scale.cu",
    .config = check_build,
    .cpp = check_source,
};

static void check_source(CppFile& file) {
  for (const Node node : file.tree.root().walk()) {
    const bool is_header = node.is("preproc_include") &&
                           has_word(node.text(), {"cuda", "cuh", "cublas", "cudnn", "nccl",
                                                  "thrust", "cub", "cutlass", "nv"});
    const bool is_kernel =
        node.is("function_definition") && contains(before_first(node.text(), '{'), "__global__");
    if (!is_header && !is_kernel) continue;
    const Range line = file.lines.line(file.lines.line_of(node.range().begin));
    file.report(line, line,
                {.api = is_kernel ? "__global__" : std::string(node["path"].text()),
                 .replacement = is_kernel ? "Ascend C" : "acl/acl.h"});
  }
  if (file.hits.empty() && language_of(file.path) == Language::cuda) {
    file.report(file.lines.line(1), file.lines.line(1), {.api = "nvcc", .replacement = "Ascend C"});
  }
}

static void check_build(ConfigFile& file) {
  if (file.language != Language::build) return;
  for (int number = 1; number <= file.lines.count(); ++number) {
    const Range line = file.lines.line(number);
    if (has_word(before_first(line.in(file.text), '#'), {"cuda", "nvcc"})) {
      file.report(line, {.api = "nvcc", .replacement = "Ascend C"});
      return;
    }
  }
}

}  // namespace npuport::review::rules::cuda_source
