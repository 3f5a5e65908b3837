#include "review/cpp/cpp_file.h"

namespace npuport::review::rules::shared_memory {

static void check(CppFile& file);

extern const Rule rule{
    .name = "shared-memory",
    .category = Category::memory,
    .impact = Impact::medium,
    .effort = 0.2,
    .title = {"Shared memory", "共享内存"},
    .problem = {"On Ascend a block's threads share the Unified Buffer, of at most 216 KB.",
                "在昇腾上，线程块内的线程共享 Unified Buffer，最多 216 KB。"},
    .steps = {"Declare it `__ubuf__`, or with `NPU_DYNAMIC_UBUF` if the launch gives its size.",
              "改用 `__ubuf__` 声明；若大小由启动参数给出，则用 `NPU_DYNAMIC_UBUF`。"},
    .before =
        "#include <cuda_runtime.h>\n"
        "extern __shared__ float partial[];\n",
    .after =
        "#include \"npu_include/npu_runtime.h\"\n"
        "NPU_DYNAMIC_UBUF(partial, float);\n",
    .example_file = "sum.cu",
    .example_chip = "950",
    .cpp = check,
};

static Edits declare_dynamic(const Tokens& tokens, Span declaration) {
  const std::size_t name = declaration.end - 3;
  if (declaration.size() < 6 || tokens.spelling({name + 1, declaration.end}) != "[]") return {};
  std::string type;
  for (std::size_t i = declaration.first; i < name; ++i) {
    if (tokens[i].is({"__align__", "alignas", "__attribute__"})) {
      i = tokens.after(i + 1) - 1;  // The buffer is aligned for any type.
    } else if (!tokens[i].is({"extern", "__shared__"})) {
      append(type, tokens[i].is_word() && tokens[i - 1].is_word() ? " " : "", tokens[i].text);
    }
  }
  return syntax::replace(tokens.range(declaration), concat({"NPU_DYNAMIC_UBUF(", tokens[name].text, ", ", type, ")"}));
}

static void check(CppFile& file) {
  const Tokens& tokens = file.tokens;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is("__shared__") || tokens[i - 1].is("define")) continue;
    Span declaration = tokens.statement(i);
    declaration.first = tokens.find(declaration, {"extern", "__shared__"});
    const bool is_dynamic = tokens.has(declaration, {"extern"});
    file.report_device_code({i, i + 1}, {.api = "__shared__", .replacement = "__ubuf__",
                             .fix = is_dynamic ? declare_dynamic(tokens, declaration)
                                               : syntax::replace(tokens.range(i), "__ubuf__")});
  }
}

}  // namespace npuport::review::rules::shared_memory
