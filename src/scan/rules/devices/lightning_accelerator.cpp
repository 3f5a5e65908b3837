#include <algorithm>

#include "scan/python/python_file.h"

namespace npuport::scan::rules::lightning_accelerator {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "lightning-accelerator",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.5,
    .title = {"Lightning's Trainer or Fabric", "Lightning 的 Trainer 或 Fabric"},
    .problem = {"Lightning knows no NPU. Asked for a GPU it raises, and left to choose it silently "
                "takes the CPU.",
                "Lightning 不识别 NPU：指定 GPU 时会报错，自动选择时则静默地使用 CPU。"},
    .steps = {"Import `npu_compat`. Its run-time fix `lightning` makes the accelerators \"gpu\", "
              "\"cuda\" and \"auto\" use the NPU.",
              "导入 `npu_compat`。其运行时修复 `lightning` 使 \"gpu\"、\"cuda\" 和 \"auto\" "
              "加速器使用 NPU。"},
    .before =
        "import lightning\n"
        "trainer = lightning.Trainer(accelerator=\"gpu\")\n",
    .after =
        "import lightning\n"
        "trainer = lightning.Trainer(accelerator=\"gpu\")\n",
    .python = check,
};

/// A type annotation of a variable counts, as in `trainer: Trainer = instantiate(config)`.
static bool makes_trainer(const PythonFile& file, const Reference& reference) {
  return is_one_of(before_first(reference.name, '.'),
                   {"lightning", "pytorch_lightning", "lightning_fabric"}) &&
         contains_any(reference.name, {".Trainer", ".Fabric", ".LightningCLI"}) &&
         file.is_third_party(reference.name) && !reference.node.ancestor({"parameters"});
}

static void check(PythonFile& file) {
  const auto is_compat = [](const Import& import) { return import.local == "npu_compat"; };
  if (std::ranges::any_of(file.names.imports(), is_compat)) return;
  for (const Reference& reference : file.references) {
    if (!makes_trainer(file, reference)) continue;
    const Call* call = file.call_at(reference.node.parent());
    if (call && literal(call->keyword("accelerator")) == "cpu") continue;
    file.report(
        reference.node,
        {.api = reference.name, .replacement = "import npu_compat", .verdict = Verdict::adapted});
  }
}

}  // namespace npuport::scan::rules::lightning_accelerator
