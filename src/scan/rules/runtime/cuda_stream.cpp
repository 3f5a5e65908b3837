#include "scan/analysis/guards.h"
#include "scan/python/replacements.h"

namespace npuport::scan::rules::cuda_stream {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "cuda-stream",
    .category = Category::concurrency,
    .impact = Impact::high,
    .effort = 0.05,
    .title = {"CUDA stream, event or synchronisation", "CUDA 流、事件或同步"},
    .problem = {"Streams and events of `torch.cuda` order no work on an NPU. It has its own, "
                "which behave alike.",
                "`torch.cuda` 的流和事件不能调度 NPU 上的任务。NPU 有自己的流和事件，"
                "行为一致。"},
    .steps = {"Take the same name from `npu_compat`. On a CPU, work runs in order and events "
              "read the clock.",
              "改用 `npu_compat` 中的同名对象。在 CPU 上任务按顺序执行，事件读取时钟。"},
    .before =
        "import torch\n"
        "side = torch.cuda.Stream()\n"
        "batch.record_stream(side)\n",
    .after =
        "import torch\n"
        "side = npu_compat.Stream()\n"
        "npu_compat.record_stream(batch, side)\n",
    .python = check,
};

static void check(PythonFile& file) {
  port_listed_names(file);
  for (const Call& call : file.calls) {
    if (call.method != "record_stream" || !call.receiver || !call.name.empty()) continue;
    if (is_behind_device_test(file, call.node)) continue;
    file.report(call.function["attribute"], {.api = ".record_stream()",
                                             .replacement = ".record_stream()",
                                             .fix = call.as_function("npu_compat.record_stream")});
  }
  if (!file.may_hold({"cuda_stream"})) return;
  for (const Node name : file.tree.root().walk()) {
    if (name.field() == "attribute" && name.text() == "cuda_stream" &&
        name.previous().text() != "self") {
      file.report(name, {.api = ".cuda_stream",
                         .replacement = ".npu_stream",
                         .note = file.translate({"A raw handle is of use only to CUDA code.",
                                                 "原始句柄只对 CUDA 代码有用。"}),
                         .needs_cuda = true});
    }
  }
}

}  // namespace npuport::scan::rules::cuda_stream
