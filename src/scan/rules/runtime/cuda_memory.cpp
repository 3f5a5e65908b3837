#include "scan/analysis/device_strings.h"
#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_memory {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "cuda-memory",
    .category = Category::memory,
    .impact = Impact::medium,
    .effort = 0.02,
    .title = {"CUDA's memory allocator", "CUDA 显存管理"},
    .problem = {"The call measures or frees CUDA's memory, and says nothing of the NPU's.",
                "该调用统计或释放的是 CUDA 显存，与 NPU 无关。"},
    .steps = {"Call the function of the same name in `npu_compat`.\n"
              "Where an error is searched for \"CUDA out of memory\", pass that text through "
              "`npu_compat.get_error_text()`.",
              "改为调用 `npu_compat` 中的同名函数。\n"
              "若在错误信息中查找 \"CUDA out of memory\"，请用 `npu_compat.get_error_text()` "
              "转换该文本。"},
    .before =
        "import torch\n"
        "peak = torch.cuda.max_memory_allocated()\n",
    .after =
        "import torch\n"
        "peak = npu_compat.max_memory_allocated()\n",
    .python = check,
};

static void check(PythonFile& file) {
  port_listed_names(file);
  for (const Node string : file.strings) {
    const std::string_view text = literal(string).value_or("");
    if (!contains(text, "memory") ||
        !contains_any(lower(text), {"cuda out of memory", "cuda error: out of memory"}) ||
        file.is_ported(string) || string.ancestor({"concatenated_string", "case_pattern"}))
      continue;
    const Call* taker = file.call_taking(string);
    if (is_mere_text(file, string) && !is_under(taker->name, "re") && taker->method != "index")
      continue;
    file.report(string, {.api = "\"CUDA out of memory\"",
                         .replacement = "\"NPU out of memory\"",
                         .fix = pass_to("npu_compat.get_error_text", string)});
  }
}

}  // namespace npuport::scan::rules::cuda_memory
