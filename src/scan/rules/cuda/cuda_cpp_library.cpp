#include "scan/cpp/cpp_file.h"

namespace npuport::scan::rules::cuda_cpp_library {

static void check(CppFile& file);

extern const Rule rule{
    .name = "cuda-cpp-library",
    .category = Category::boundary,
    .impact = Impact::high,
    .effort = 1,
    .title = {"CUDA library in C++", "C++ 中的 CUDA 库"},
    .problem = {"The library runs on CUDA alone.", "该库只能在 CUDA 上运行。"},
    .steps = {"In an extension, call the same operator of ATen, which torch_npu runs.\n"
              "Otherwise call the aclnn operator or ATB. They take tensor descriptors and a "
              "workspace, so this is more than a new name.",
              "在扩展中，改为调用 ATen 的同名算子，由 torch_npu 执行。\n"
              "否则调用 aclnn 算子或 ATB。它们需要张量描述符和 workspace，不只是改名。"},
    .before =
        "void multiply() { cublasSgemm(handle, N, N, m, n, k, &one, a, m, b, k, &zero, c, m); }\n",
    .example_file = "multiply.cu",
    .cpp = check,
};

static void check(CppFile& file) {
  for (const NameUse& use : file.names("library")) file.report(use.name, translate(file, use));
}

}  // namespace npuport::scan::rules::cuda_cpp_library
