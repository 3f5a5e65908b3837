#include "scan/analysis/code.h"
#include "scan/python/replacements.h"

namespace npuport::scan::rules::legacy_tensor_type {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "legacy-tensor-type",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.03,
    .title = {"Legacy CUDA tensor type", "旧式 CUDA 张量类型"},
    .problem = {"A type such as `torch.cuda.FloatTensor` names a dtype and CUDA at once.",
                "`torch.cuda.FloatTensor` 这样的类型同时指定了数据类型和 CUDA 设备。"},
    .steps = {"Use the type of the same name in `npu_compat`, to construct, to cast or in "
              "`isinstance`.",
              "构造、转换或 `isinstance` 判断时，改用 `npu_compat` 中的同名类型。"},
    .before =
        "import torch\n"
        "noise = torch.cuda.FloatTensor(4, 4)\n"
        "steps = steps.type(\"torch.cuda.LongTensor\")\n",
    .after =
        "import torch\n"
        "noise = npu_compat.FloatTensor(4, 4)\n"
        "steps = steps.type(npu_compat.LongTensor)\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    const auto is_cuda_type = [&](Node source) {
      return is_under(file.names.resolve(source), "torch.cuda") ||
             has_word(names_in(source), {"cuda"});
    };
    if (call.name == "torch.set_default_tensor_type" &&
        file.flow.any_source(call.positional(0), is_cuda_type)) {
      file.report(call.function, {.api = call.name,
                                  .replacement = "torch.set_default_device",
                                  .fix = syntax::replace(call.function.range(),
                                                         "npu_compat.set_default_tensor_type")});
    }
  }
  port_listed_names(file);

  for (const Node string : file.strings) {
    const std::string_view name = literal(string).value_or("");
    if (!name.starts_with("torch.cuda.") || !name.ends_with("Tensor") || file.is_ported(string))
      continue;
    const std::optional<Replacement> substitute = find_replacement(file, name);
    const Call* taker = file.call_taking(string);
    const bool is_cast = substitute && !substitute->name.empty() && taker &&
                         is_one_of(taker->method, {"type", "set_default_tensor_type"});
    file.report(string, {.api = std::string(name),
                         .replacement = concat({"torch.npu.", after_last(name, '.')}),
                         .fix = is_cast ? syntax::replace(string.range(),
                                                          concat({"npu_compat.", substitute->name}))
                                        : pass_to("npu_compat.get_type_name", string)});
  }
}

}  // namespace npuport::scan::rules::legacy_tensor_type
