#include "scan/analysis/code.h"
#include "scan/cpp/cpp_file.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::inline_cuda {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "inline-cuda",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 2,
    .title = {"CUDA source in a Python string", "Python 字符串中的 CUDA 源码"},
    .problem = {"The program compiles this text with CUDA's compiler.",
                "程序会用 CUDA 编译器编译这段文本。"},
    .steps = {"A plain triple-quoted source for `load_inline` is ported as a .cu file is.\n"
              "Move any other into a file of its own, and build it as an extension.",
              "传给 `load_inline` 的普通三引号源码，会按 .cu "
              "文件的方式迁移。\n其他情形请把源码移入单独的文件，并构建为扩展。"},
    .before = "kernel = compile_cuda(\"__global__ void clear(float* x) { *x = 0; }\")\n",
    .python = check,
};

/// Reviews the string as a file, and moves what that finds into the Python file.
static void review_source(PythonFile& file, std::string_view body) {
  CppFile source(file.project, {"inline.cu", body}, /*is_inline=*/true);
  source.check();
  const std::uint32_t offset = Range::of(body, file.text).begin;
  const auto move = [&](Range& range) { range = {range.begin + offset, range.end + offset}; };
  for (Match& match : source.matches) {
    move(match.at);
    move(match.statement);
    for (syntax::Edit& edit : match.fix) move(edit.range);
    file.matches.push_back(std::move(match));
  }
}

static void check(PythonFile& file) {
  if (!file.may_hold({"__global__"})) return;
  const bool is_compiled = compiles_inline_cuda(file);
  for (const Node string : file.strings) {
    const std::string_view body = string_body(string);
    const bool is_plain =
        literal(string) && (string.text().ends_with("\"\"\"") || string.text().ends_with("'''"));
    if (!contains(body, ";")) continue;
    if (is_plain && is_compiled && !file.tree.first_error()) {
      review_source(file, body);
    } else if (contains(body, "__global__")) {
      file.report(string, {.api = "__global__", .replacement = "Ascend C", .needs_cuda = true});
    }
  }
}

}  // namespace npuport::scan::rules::inline_cuda
