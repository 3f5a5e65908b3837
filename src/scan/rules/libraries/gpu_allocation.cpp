#include "scan/configs/config_file.h"

namespace npuport::scan::rules::gpu_allocation {

static void check(ConfigFile& file);

extern const Rule rule{
    .name = "gpu-allocation",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.05,
    .verdict = Verdict::advice,
    .title = {"Job script that asks for GPUs", "申请 GPU 的作业脚本"},
    .problem = {"The job asks its cluster for GPUs, or for CUDA's modules.",
                "该作业向集群申请 GPU 或加载 CUDA 模块。"},
    .steps = {"Ask for the resource under which the cluster offers its NPUs.\n"
              "Load CANN in the place of CUDA, with its `set_env.sh`.",
              "改为申请集群中 NPU 对应的资源。\n"
              "用 CANN 的 `set_env.sh` 代替加载 CUDA。"},
    .before = "#SBATCH --gres=gpu:8\n",
    .example_file = "train.slurm",
    .config = check,
};

static void check(ConfigFile& file) {
  if (file.language != Language::shell) return;
  for (const std::string_view line : split(file.text, '\n')) {
    const std::string_view code = without_comment(line.substr(line.starts_with('#') ? 1 : 0));
    const std::string_view head = before_first(code, ' ');
    const bool asks =
        line.starts_with('#')
            ? is_one_of(head, {"SBATCH", "PBS", "BSUB"}) &&
                  contains_any(code, {"=gpu:", "gres gpu", "--gpus", "ngpus=", " -gpu ", " -G "})
            : is_one_of(head, {"module", "ml"}) && has_word(code, {"cuda", "cudnn", "nccl"});
    if (asks) file.report(Range::of(code, file.text), {.api = std::string(code)});
  }
}

}  // namespace npuport::scan::rules::gpu_allocation
