#include "scan/cpp/cpp_file.h"

namespace npuport::scan::rules::shared_memory {

static void check(CppFile& file);

extern const Rule rule{
    .name = "shared-memory",
    .category = Category::memory,
    .impact = Impact::medium,
    .effort = 0.2,
    .title = {"Shared memory", "共享内存"},
    .problem = {"On Ascend a block's threads share the Unified Buffer, of at most 216 KB.",
                "在昇腾上，线程块内的线程共享 Unified Buffer，最多 216 KB。"},
    .steps =
        {"Declare it `__ubuf__`, or take it from `npu_port::dynamic_ubuf` inside the kernel if the "
         "launch gives its size.",
         "改用 `__ubuf__` 声明；若大小由启动参数给出，则在核函数内调用 `npu_port::dynamic_ubuf`。"},
    .before =
        "#include <cuda_runtime.h>\n"
        "__device__ void add() { extern __shared__ float partial[]; }\n",
    .after =
        "#include \"npu_include/npu_runtime.h\"\n"
        "__aicore__ void add() { auto* partial = npu_port::dynamic_ubuf<float>(); }\n",
    .example_file = "sum.cu",
    .example_chip = "950",
    .cpp = check,
};

static Edits declare_dynamic(const CppFile& file, Span declaration) {
  const Tokens& tokens = file.tokens;
  const std::size_t name = declaration.end - 3;
  if (declaration.size() < 6 || tokens.spelling({name + 1, declaration.end}) != "[]") return {};
  std::string type;
  for (std::size_t i = declaration.first; i < name; ++i) {
    if (tokens[i].is({"__align__", "alignas", "__attribute__"})) {
      i = tokens.after(i + 1) - 1;  // The buffer is aligned for any type.
    } else if (!tokens[i].is({"extern", "__shared__"})) {
      const std::optional<std::string> word = copy_of(file, {i, i + 1});
      if (!word) return {};
      append(type, tokens[i].is_word() && tokens[i - 1].is_word() ? " " : "", *word);
    }
  }
  return syntax::replace(
      tokens.range(declaration),
      concat({"auto* ", tokens[name].text, " = npu_port::dynamic_ubuf<", type, ">()"}));
}

static void check(CppFile& file) {
  const Tokens& tokens = file.tokens;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is("__shared__") || tokens[i - 1].is("define")) continue;
    Span declaration = tokens.statement(i);
    declaration.first = tokens.find(declaration, {"extern", "__shared__"});
    Report report{.api = "__shared__", .replacement = "__ubuf__"};
    if (!tokens.has(declaration, {"extern"})) {
      report.fix = syntax::replace(tokens.range(i), "__ubuf__");
    } else if (file.is_device_code(i)) {
      report.fix = declare_dynamic(file, declaration);
    }
    file.report_device_code({i, i + 1}, std::move(report));
  }
}

}  // namespace npuport::scan::rules::shared_memory
