#include "scan/configs/config_file.h"
#include "scan/devices.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::device_option {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "device-option",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.03,
    .title = {"Option that takes a CUDA device", "接受 CUDA 设备的命令行选项"},
    .problem = {"The option's default, or what scripts pass to it, names a CUDA device or NCCL.",
                "该选项的默认值或脚本传入的值指定了 CUDA 设备或 NCCL。"},
    .steps = {"Give the option `type=npu_compat.get_device`, or `get_backend`. It translates "
              "the default and what users type alike.",
              "为该选项加上 `type=npu_compat.get_device` 或 `get_backend`，默认值和用户输入都"
              "会被转换。"},
    .before = "parser.add_argument(\"--device\", type=str, default=\"cuda:0\")\n",
    .after = "parser.add_argument(\"--device\", type=npu_compat.get_device, default=\"cuda:0\")\n",
    .python = check,
};

/// The attribute under which argparse stores the option.
static std::string destination(const Call& call) {
  std::string_view name = literal(call.keyword("dest")).value_or("");
  for (const Node flag : call.positionals()) {
    if (name.empty() || (name.starts_with('-') && !name.starts_with("--")))
      name = literal(flag).value_or("");
  }
  return setting_key(name);
}

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (call.method != "add_argument" || call.keyword("action") || call.has_splat()) continue;
    const std::string key = destination(call);
    const Node type = call.keyword("type");
    const Node fallback = call.keyword("default");
    if (file.is_ported(type)) {
      file.translated_settings.try_emplace(key, false);
      if (literal(fallback))
        file.suppress(fallback.range());  // argparse passes a string to `type`.
    }
    if ((type && type.text() != "str") || call.keyword("nargs")) continue;

    const std::string_view value = literal(fallback).value_or("");
    const bool is_backend = is_nccl_backend(value);
    const bool is_device = (is_cuda_device(value) && (value != "cuda" || names_a_device(key) ||
                                                      file.is_used_as_device(key))) ||
                           file.project.device_settings.contains(key);
    if (!is_backend && !is_device) continue;

    const std::string translate = is_backend ? "npu_compat.get_backend" : "npu_compat.get_device";
    Report report{.api = concat({"--", key, value.empty() ? "" : "=", value}),
                  .replacement = is_backend ? "\"hccl\"" : "\"npu\"",
                  .fix = type ? syntax::replace(type.range(), translate)
                              : call.add_argument("type=" + translate, file.lines)};
    if (file.report(value.empty() ? call.function : fallback, std::move(report))) {
      file.translated_settings[key] = true;
      if (!value.empty()) file.suppress(fallback.range());
    }
  }
}

}  // namespace npuport::scan::rules::device_option
