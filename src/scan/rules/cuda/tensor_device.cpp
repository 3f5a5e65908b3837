#include "scan/cpp/cpp_file.h"

namespace npuport::scan::rules::tensor_device {

static void check(CppFile& file);

extern const Rule rule{
    .name = "tensor-device",
    .category = Category::boundary,
    .impact = Impact::high,
    .effort = 0.05,
    .title = {"Extension that takes only CUDA tensors", "只接受 CUDA 张量的扩展"},
    .problem = {"The extension asks for a CUDA tensor, or registers its operators for CUDA.",
                "该扩展要求 CUDA 张量，或只为 CUDA 注册算子。"},
    .steps = {"Ask for the device that the extension is built for.", "改为判断扩展所面向的设备。"},
    .before =
        "#include <ATen/cuda/CUDAContext.h>\n"
        "void check(at::Tensor x) { TORCH_CHECK(x.is_cuda()); }\n",
    .after =
        "#include \"npu_include/npu_torch.h\"\n"
        "void check(at::Tensor x) { TORCH_CHECK(npu_port::on_device(x)); }\n",
    .example_file = "check.cpp",
    .cpp = check,
};

static void check_test(CppFile& file, std::size_t name) {
  const Tokens& tokens = file.tokens;
  std::size_t dot = name - 1;
  if (is_one_of(tokens.spelling({dot - 4, dot}), {".type()", "->type()"})) dot -= 4;
  const std::size_t first = tokens.operand_before(dot);
  Report report{.api = "is_cuda", .replacement = "npu_port::on_device"};
  if (first < dot) {
    const char* call = tokens[dot].is("->") ? "npu_port::on_device(*" : "npu_port::on_device(";
    report.fix = syntax::insert(tokens.range(first).begin, call) +
                 syntax::replace(tokens.range({dot, name + 3}), ")");
  }
  file.report(name, std::move(report));
}

static void check(CppFile& file) {
  const Tokens& tokens = file.tokens;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i].is("is_cuda") && tokens[i - 1].is({".", "->"}) && tokens[i + 1].is("(") &&
        tokens[i + 2].is(")"))
      check_test(file, i);
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is("TORCH_LIBRARY_IMPL") || !tokens[i + 4].is({"CUDA", "AutogradCUDA"}))
      continue;
    const char* key = tokens[i + 4].is("CUDA") ? "NPU_DISPATCH_KEY" : "NPU_DISPATCH_KEY_AUTOGRAD";
    file.report(i + 4, {.api = "TORCH_LIBRARY_IMPL",
                        .replacement = "PrivateUse1",
                        .fix = syntax::replace(tokens.range(i + 4), key)});
  }
}

}  // namespace npuport::scan::rules::tensor_device
