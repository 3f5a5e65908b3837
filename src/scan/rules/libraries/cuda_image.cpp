#include "scan/configs/config_file.h"

namespace npuport::scan::rules::cuda_image {

static void check(ConfigFile& file);

extern const Rule rule{
    .name = "cuda-image",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.5,
    .title = {"CUDA container image", "CUDA 容器镜像"},
    .problem = {"The image has CUDA, and no CANN.", "该镜像包含 CUDA，而没有 CANN。"},
    .steps = {"Add a Dockerfile that starts from a CANN image for the chip and installs "
              "requirements-npu.txt.\n"
              "Run it with /dev/davinci*, /dev/devmm_svm, /dev/hisi_hdc and the host's driver "
              "mounted.",
              "另写一个 Dockerfile：以对应芯片的 CANN 镜像为基础，并安装 requirements-npu.txt。\n"
              "运行时挂载 /dev/davinci*、/dev/devmm_svm、/dev/hisi_hdc 和主机的驱动目录。"},
    .before = "FROM nvidia/cuda:12.4.1-devel-ubuntu22.04\n",
    .example_file = "Dockerfile",
    .config = check,
};

static void check(ConfigFile& file) {
  for (const Range image : file.images) {
    const std::string_view name = image.in(file.text);
    if (has_word(name, {"cuda", "nvidia", "nvcr", "cudnn"})) {
      file.report(image, {.api = std::string(name), .replacement = "ascendai/cann"});
    }
  }
}

}  // namespace npuport::scan::rules::cuda_image
