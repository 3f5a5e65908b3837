#include <algorithm>

#include "scan/analysis/conditions.h"
#include "scan/analysis/values.h"

namespace npuport::scan::rules::other_runtime {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "other-runtime",
    .category = Category::configuration,
    .impact = Impact::medium,
    .effort = 0.1,
    .title = {"torch's device given to another runtime", "把 torch 的设备交给其他运行时"},
    .problem = {"ONNX Runtime, CTranslate2 and their like do not run on torch's NPU. Once the "
                "port finds a device, they would be asked for \"npu\" or for CUDA.",
                "ONNX Runtime、CTranslate2 等运行时不使用 torch 的 NPU。适配后的代码找到设备时，"
                "会向它们请求 \"npu\" 或 CUDA。"},
    .steps =
        {"Pass the device or the provider through `npu_compat.cuda_or_cpu()`. On an NPU host "
         "that runtime then stays on the CPU.\n"
         "Choose its other options by `torch.cuda.is_available()`, in the call itself.",
         "用 `npu_compat.cuda_or_cpu()` 转换设备或 provider，该运行时在 NPU 主机上便使用 CPU。\n"
         "其余选项请直接在调用处用 `torch.cuda.is_available()` 选择。"},
    .before =
        "import ctranslate2\n"
        "translator = ctranslate2.Translator(path, device=device)\n",
    .after =
        "import ctranslate2\n"
        "translator = ctranslate2.Translator(path, device=npu_compat.cuda_or_cpu(device))\n",
    .python = check,
};

static bool is_other_runtime(const PythonFile& file, std::string_view name) {
  const bool is_one =
      name == "whisperx.load_model" ||
      is_one_of(before_first(name, '.'),
                {"onnxruntime", "ctranslate2", "faster_whisper", "llama_cpp", "xgboost", "lightgbm",
                 "catboost", "paddleocr", "insightface", "rtmlib", "sherpa_onnx"});
  return is_one && file.is_third_party(name);
}

static bool is_translated(const PythonFile& file, Node node) {
  const Call *call = file.call_at(node), *taker = file.call_taking(node);
  return (call && call->name == "npu_compat.cuda_or_cpu") ||
         (taker && taker->name == "npu_compat.cuda_or_cpu");
}

static void keep_on_cpu(PythonFile& file, Node value, std::string_view api) {
  if (is_translated(file, value)) return;
  file.report(value, {.api = std::string(api),
                      .replacement = "the CPU",
                      .fix = pass_to("npu_compat.cuda_or_cpu", value)});
}

static bool probes_in_place(const PythonFile& file, Node value) {
  return std::ranges::any_of(file.references, [&](const Reference& reference) {
    return value.contains(reference.node) && reference.node.is("attribute") &&
           is_one_of(reference.name, {"torch.cuda.is_available", "torch.cuda.device_count"});
  });
}

static bool is_chosen_by_device(const PythonFile& file, Node value) {
  return file.flow.any_source(value, [&](Node source) {
    const Node test = source.is("conditional_expression") ? condition_of(source) : source;
    return evaluate_without(file, test, Feature::accelerator).is_tested;
  });
}

static void check_argument(PythonFile& file, const Call& call, Node value,
                           std::string_view keyword) {
  if (probes_in_place(file, value)) {
    file.report(value, {.api = call.name,
                        .note = file.translate({"The test asks about CUDA for another runtime.",
                                                "该判断是替其他运行时询问 CUDA。"}),
                        .verdict = Verdict::guarded});
    file.suppress(value.range());
  } else if (is_one_of(keyword, {"device", "device_type", "provider"}) ||
             (keyword.empty() && (literal(value) == "cuda" || may_be_device(file, value)))) {
    if (literal(value).value_or("cuda").starts_with("cuda")) keep_on_cpu(file, value, call.name);
  } else if (!keyword.empty() && keyword != "providers" && is_chosen_by_device(file, value)) {
    file.report(value, {.api = concat({call.name, "(", keyword, "=...)"})});
  }
}

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (!is_other_runtime(file, call.name)) continue;
    for (const Node value : call.positionals()) check_argument(file, call, value, "");
    for (const Node argument : call.node["arguments"].children()) {
      if (argument.is("keyword_argument"))
        check_argument(file, call, argument["value"], argument["name"].text());
    }
  }
  // One that is asked for on every host is no choice of the port's.
  for (const Node string : file.strings) {
    const std::string_view name = string_body(string);
    if (is_one_of(name, {"CUDAExecutionProvider", "TensorrtExecutionProvider"}) &&
        string.ancestor({"if_statement", "conditional_expression"}) &&
        !string.ancestor({"comparison_operator", "case_pattern"}))
      keep_on_cpu(file, string, name);
  }
}

}  // namespace npuport::scan::rules::other_runtime
