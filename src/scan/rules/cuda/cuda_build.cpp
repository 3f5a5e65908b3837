#include <algorithm>

#include "scan/configs/config_file.h"

namespace npuport::scan::rules::cuda_build {

static void check(ConfigFile& file);

extern const Rule rule{
    .name = "cuda-build",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 1,
    .title = {"Build that needs nvcc", "依赖 nvcc 的构建"},
    .problem = {"The build file asks for CUDA's compiler or libraries.",
                "该构建文件依赖 CUDA 的编译器或库。"},
    .steps = {"On an Ascend host, compile the .cu ported files with CANN's `bisheng`, define "
              "`NPU_PORT_ASCEND`, and link `ascendcl`.\n"
              "`build_npu.sh FILE.cu` does that for a program of a few files.",
              "在昇腾主机上，用 CANN 的 `bisheng` 编译 .cu 适配文件，定义 "
              "`NPU_PORT_ASCEND`，并链接 `ascendcl`。\n"
              "对于只有几个文件的程序，可直接运行 `build_npu.sh FILE.cu`。"},
    .before = "project(scale LANGUAGES CXX CUDA)\n",
    .example_file = "CMakeLists.txt",
    .config = check,
};

/// The device that a recipe runs a program on is a matter for other rules.
static bool asks_for_toolkit(const ConfigFile& file, std::string_view code) {
  if (!has_word(code, {"cuda", "nvcc"})) return false;
  const Range range = Range::of(code, file.text);
  std::string rest(code);
  for (const Setting& setting : file.settings) {
    if (range.contains(setting.range) &&
        (sets_cuda_device(setting) || setting.key == "CUDA_VISIBLE_DEVICES"))
      std::fill_n(rest.begin() + (setting.range.begin - range.begin), setting.range.size(), ' ');
  }
  return has_word(rest, {"cuda", "nvcc"});
}

static void check(ConfigFile& file) {
  if (file.language != Language::build) return;
  std::size_t comment_end = 0;  // Of the last of CMake's #[[bracket comments]].
  for (int number = 1; number <= file.lines.count(); ++number) {
    const Range line = file.lines.line(number);
    if (comment_end > line.end) continue;
    const std::size_t begin = std::max<std::size_t>(line.begin, comment_end);
    const std::string_view code = before_first(file.text.substr(begin, line.end - begin), '#');
    if (asks_for_toolkit(file, code)) {
      file.report(line, {.api = "nvcc", .replacement = "bisheng"});
      return;
    }
    if (const std::size_t mark = begin + code.size(); file.text.substr(mark).starts_with("#[["))
      comment_end = file.text.find("]]", mark);
  }
}

}  // namespace npuport::scan::rules::cuda_build
