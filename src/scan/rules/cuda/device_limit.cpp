#include "scan/cpp/cpp_file.h"

namespace npuport::scan::rules::device_limit {

static void check(CppFile& file);

extern const Rule rule{
    .name = "device-limit",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.5,
    .title = {"Device code that Ascend C cannot take", "Ascend C 不支持的设备代码"},
    .problem = {"Ascend C's SIMT kernels have no double, no PTX and no standard library.",
                "Ascend C 的 SIMT 核函数不支持 double、PTX 和标准库。"},
    .steps = {"Compute in float, with compensated sums where the digits matter.\n"
              "Write the instruction or the library's function in plain C++.",
              "改用 float 计算；对精度敏感之处使用补偿求和。\n用普通 C++ 改写该指令或库函数。"},
    .before = "__device__ float mean(float* x) { double sum = x[0] + x[1]; return sum / 2; }\n",
    .example_file = "mean.cu",
    .example_chip = "950",
    .cpp = check,
};

static void check(CppFile& file) {
  const Tokens& tokens = file.tokens;
  if (!file.has_simt()) return;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_ptx = tokens[i].is({"asm", "__asm__"}) &&
                        (file.is_device_code(i) || language_of(file.path) == Language::cuda);
    if (is_ptx) file.report(i, {.api = "PTX", .replacement = "C++"});
    if (!file.is_device_code(i)) continue;
    if (tokens[i].is({"double", "double2"}))
      file.report(i, {.api = "double", .replacement = "float"});
    if (!tokens[i].is("std") || !tokens[i + 1].is("::") || !tokens[i + 3].is("(")) continue;

    Report report{.api = tokens.spelling({i, i + 3}), .replacement = "C++"};
    if (tokens[i + 2].is({"abs", "ceil", "cos", "erf", "exp", "fabs", "floor", "isinf", "isnan",
                          "log", "log1p", "max", "min", "pow", "round", "sin", "sqrt", "tanh"})) {
      report.replacement = tokens[i + 2].text;
      report.fix = syntax::replace(tokens.range({i, i + 2}), "::");
    }
    file.report(i, std::move(report));
  }
}

}  // namespace npuport::scan::rules::device_limit
