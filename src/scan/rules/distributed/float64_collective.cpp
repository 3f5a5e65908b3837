#include "chips/table.h"
#include "scan/analysis/values.h"

namespace npuport::scan::rules::float64_collective {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "float64-collective",
    .category = Category::concurrency,
    .impact = Impact::high,
    .effort = 0.2,
    .title = {"Reduction of float64 across ranks", "float64 的跨进程归约"},
    .problem = {"HCCL on this chip does not reduce float64. Narrowing to float32 would silently "
                "spoil a large count.",
                "该芯片上的 HCCL 不支持 float64 归约，而降为 float32 会静默地损失大计数的精度。"},
    .steps = {"Use `npu_compat.all_reduce` or `reduce`. They gather the values' bits and reduce "
              "them on the host, which suits small tensors such as metrics.",
              "改用 `npu_compat.all_reduce` 或 `reduce`。它们按位收集数据并在主机上归约，"
              "适合指标等小张量。"},
    .before =
        "import torch\n"
        "totals = torch.tensor([count, loss], dtype=torch.float64, device=device)\n"
        "torch.distributed.all_reduce(totals)\n",
    .after =
        "import torch\n"
        "totals = torch.tensor([count, loss], dtype=torch.float64, device=device)\n"
        "npu_compat.all_reduce(totals)\n",
    .python = check,
};

static void check(PythonFile& file) {
  if (chips::Table::get("collectives").find("float64", file.target()) == nullptr) return;
  for (const Call& call : file.calls) {
    if (before_last(call.name, '.') != "torch.distributed" || !contains(call.name, "reduce"))
      continue;
    const Node tensor = call.argument(0, "tensor");
    if (!is_float64_tensor(file, tensor) && !file.run_rejected(call.node, {"float64"})) continue;

    Report report{.api = call.name, .replacement = "torch.distributed.all_gather"};
    const std::string_view name = after_last(call.name, '.');
    if (is_one_of(name, {"all_reduce", "reduce"})) {
      report.fix = syntax::replace(call.function.range(), concat({"npu_compat.", name}));
    }
    file.report(call.function, std::move(report));
  }
}

}  // namespace npuport::scan::rules::float64_collective
