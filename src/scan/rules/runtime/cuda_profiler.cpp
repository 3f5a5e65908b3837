#include <algorithm>

#include "scan/analysis/code.h"
#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_profiler {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "cuda-profiler",
    .category = Category::performance,
    .impact = Impact::low,
    .effort = 0.1,
    .title = {"CUDA profiling", "CUDA 性能分析"},
    .problem = {"NVTX raises without CUDA, and torch's profiler sees none of an NPU's kernels.",
                "没有 CUDA 时 NVTX 会报错，torch 的 profiler 也看不到 NPU 上的算子。"},
    .steps = {"Take the same name from `npu_compat`, which uses mstx and `torch_npu.profiler` "
              "on an NPU.\n"
              "That profiler writes files, and has no `key_averages()` or `events()`.",
              "改用 `npu_compat` 中的同名对象，它在 NPU 上使用 mstx 和 `torch_npu.profiler`。\n"
              "该 profiler 把结果写入文件，没有 `key_averages()` 和 `events()`。"},
    .before =
        "import torch\n"
        "torch.cuda.nvtx.range_push(\"forward\")\n",
    .after =
        "import torch\n"
        "npu_compat.nvtx.range_push(\"forward\")\n",
    .python = check,
};

static void check(PythonFile& file) {
  const auto is_cuda_activity = [](const Reference& reference) {
    return reference.name == "torch.profiler.ProfilerActivity.CUDA";
  };
  const bool asks_for_cuda = std::ranges::any_of(file.references, is_cuda_activity);
  const bool keeps_profiler =
      !asks_for_cuda || has_identifier(file, "key_averages") || calls_method(file, {"events"});
  port_listed_names_except(file, [&](std::string_view name, Node /*place*/) {
    return keeps_profiler && is_under(name, "torch.profiler");
  });

  for (const Reference& reference : file.references) {
    if (!keeps_profiler || !is_cuda_activity(reference)) continue;
    file.report(reference.node,
                {.api = reference.name,
                 .replacement = "torch_npu.profiler.ProfilerActivity.NPU",
                 .note = file.translate(
                     {"This file reads the profiler's tables, so it keeps torch's, which "
                      "times the host alone.",
                      "该文件会读取统计表，因此保留 torch 的 profiler，它只统计主机侧耗时。"}),
                 .verdict = Verdict::advice});
  }
}

}  // namespace npuport::scan::rules::cuda_profiler
