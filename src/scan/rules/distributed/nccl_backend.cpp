#include "scan/analysis/code.h"
#include "scan/analysis/device_strings.h"
#include "scan/configs/config_file.h"
#include "scan/devices.h"
#include "scan/python/replacements.h"

namespace npuport::scan::rules::nccl_backend {

static void check_python(PythonFile& file);
static void check_settings(ConfigFile& file);

extern const Rule rule{
    .name = "nccl-backend",
    .category = Category::concurrency,
    .impact = Impact::high,
    .effort = 0.05,
    .title = {"NCCL backend", "NCCL 通信后端"},
    .problem = {"NCCL connects GPUs alone. NPUs use HCCL, and CPUs Gloo.",
                "NCCL 只用于 GPU。NPU 使用 HCCL，CPU 使用 Gloo。"},
    .steps = {"Write `npu_compat.BACKEND` for \"nccl\".\n"
              "Pass a backend that comes from outside through `npu_compat.get_backend()`.",
              "用 `npu_compat.BACKEND` 代替 \"nccl\"。\n"
              "来自外部的后端名称经 `npu_compat.get_backend()` 转换。"},
    .before =
        "import torch.distributed as dist\n"
        "dist.init_process_group(\"nccl\")\n"
        "group = dist.new_group(backend=settings.backend)\n",
    .after =
        "import torch.distributed as dist\n"
        "dist.init_process_group(npu_compat.BACKEND)\n"
        "group = dist.new_group(backend=npu_compat.get_backend(settings.backend))\n",
    .python = check_python,
    .config = check_settings,
};

static void check_strings(PythonFile& file) {
  for (const Node string : file.strings) {
    const std::string_view backend = literal(string).value_or("");
    if (!is_nccl_backend(backend) || file.is_ported(string) || is_mere_text(file, string)) continue;
    // In capitals it is a word of some message, or a variable's prefix, unless it is plainly a
    // backend.
    if (backend == "NCCL" && !has_word(names_in_statement(string), {"backend", "group"})) continue;
    if (string.field() == "key" || string.field() == "subscript") continue;
    file.report(string, {.api = std::string(string.text()),
                         .replacement = "\"hccl\"",
                         .fix = contains(backend, ":")
                                    ? pass_to("npu_compat.get_backend", string)
                                    : syntax::replace(string.range(), "npu_compat.BACKEND")});
  }
}

/// Whether the backend may come from outside this file's own literals and options.
static bool comes_from_outside(const PythonFile& file, Node backend) {
  return !file.flow.any_source(backend, [&](Node source) {
    return source.is({"string", "none"}) || file.is_ported(source) ||
           is_under(file.names.resolve(source), "torch.distributed.Backend") ||
           name_of(source["function"]) == "get_backend";
  });
}

static void check_python(PythonFile& file) {
  check_strings(file);
  port_listed_names(file);
  for (const Call& call : file.calls) {
    const bool starts = call.name == "torch.distributed.init_process_group";
    if (!starts && call.name != "torch.distributed.new_group") continue;
    const Node backend = call.argument(starts ? 0 : 2, "backend");
    if (backend && comes_from_outside(file, backend)) {
      file.report(backend, {.api = call.name,
                            .replacement = "\"hccl\"",
                            .fix = pass_to("npu_compat.get_backend", backend)});
      file.translated_settings["backend"] = true;
    } else if (file.call_at(backend) && file.is_ported(backend)) {
      file.translated_settings.try_emplace("backend", false);
    }
  }
}

static void check_settings(ConfigFile& file) {
  for (const Setting& setting : file.settings) {
    if (is_nccl_backend(setting.value) && has_word(setting.key, {"backend"})) {
      file.report_setting(setting, "\"hccl\"", setting_key(setting.key), "backend");
    }
  }
}

}  // namespace npuport::scan::rules::nccl_backend
