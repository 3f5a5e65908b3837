#include <algorithm>

#include "chips/table.h"
#include "scan/analysis/code.h"
#include "scan/analysis/observed.h"
#include "scan/analysis/values.h"

namespace npuport::scan::rules::device_float64 {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "device-float64",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 1,
    .title = {"float64 asked for on the device", "在设备上使用 float64"},
    .problem = {"Many NPU operators reject float64, and a cast to it gives float32 with one "
                "warning. The code asks for this precision, so it is not narrowed for you.",
                "许多 NPU 算子不支持 float64，转换为 float64 时只会警告一次并得到 float32。"
                "代码明确要求了这一精度，因此不会自动降低。"},
    .steps =
        {"Review with a `--run` that reaches it. The port then gets the run-time fix `float64`, "
         "which keeps every digit by computing on the host.\n"
         "That is slow for large tensors. If the digits do not matter, ask for float32.\n"
         "For counts and indices, use int64.",
         "用能执行到此处的 `--run` 命令审查。适配代码随后会获得运行时修复 `float64`，"
         "它在主机上计算以保留全部精度。\n"
         "张量较大时这样很慢。若精度不重要，请改用 float32。\n"
         "计数和索引请使用 int64。"},
    .before =
        "import torch\n"
        "ticks = torch.arange(start, stop, dtype=torch.float64, device=device)\n",
    .python = check,
};

/// Whether the tensor is on the device, as far as this file shows. Of a function's argument it
/// shows nothing, and such a tensor usually is.
static bool may_be_on_device(const PythonFile& file, Node tensor) {
  const bool is_on_host = trace_tensor(file, tensor, [&](const Call& call) -> std::optional<bool> {
    if (targets_accelerator(file, call)) return false;
    if (call.method == "cpu" || literal(call.argument(0, "device")) == "cpu" ||
        is_under(call.name, "numpy"))
      return true;
    const bool is_factory =
        before_last(call.name, '.') == "torch" &&
        is_one_of(call.method, {"arange", "linspace", "zeros", "ones", "empty", "full", "eye",
                                "rand", "randn", "tensor", "from_numpy"});
    return is_factory ? std::optional(true) : std::nullopt;
  });
  return !is_on_host;
}

/// Whether the tensor only carries numbers through a collective, which keeps all its bits.
static bool is_only_reduced(const PythonFile& file, const Call& making) {
  return making.name == "torch.tensor" && std::ranges::any_of(file.calls, [&](const Call& call) {
           return is_one_of(call.name, {"torch.distributed.all_reduce", "npu_compat.all_reduce"}) &&
                  file.flow.any_source(call.positional(0),
                                       [&](Node source) { return source == making.node; });
         });
}

/// Whether the tensor is a comparison, or a sum of one, as in `(guesses == labels).sum()`.
static bool is_tally(const PythonFile& file, Node tensor) {
  const auto compares = [&](Node source) {
    const Call* call = file.call_at(source);
    return source.is("comparison_operator") ||
           (call && is_one_of(call->method, {"eq", "ne", "lt", "le", "gt", "ge"}));
  };
  return file.flow.any_source(tensor, [&](Node source) {
    const Call* call = file.call_at(source);
    if (!call || call->method != "sum") return compares(source);
    return file.flow.any_source(call->name.empty() ? call->receiver : call->positional(0),
                                compares);
  });
}

/// `x.double().cpu()` would arrive as float32. In the other order it gives CUDA's bits.
static void cast_after_the_move(PythonFile& file, const Call& cast) {
  const Call* move = file.call_at(cast.node.parent().parent());
  if (!move || move->receiver != cast.node || move->node["arguments"].child_count() > 0) return;
  Edits fix = syntax::insert(cast.receiver.range().end, ".cpu()") +
              syntax::replace({cast.node.range().end, move->node.range().end}, "");
  file.report(cast.function["attribute"],
              {.api = "torch.float64", .replacement = "float64 on the CPU", .fix = std::move(fix)});
}

/// A place that the run-time fix deals with. It is over once its file imports npu_compat.
static void leave_to_the_fix(PythonFile& file, Node place) {
  if (imports_npu_compat(file)) return;
  Report report = importing_npu_compat("torch.float64");
  report.note = file.translate({"The run-time fix `float64` keeps its digits, by way of the host.",
                                "运行时修复 `float64` 借助主机保留其精度。"});
  file.report(place, std::move(report));
}

static void check_calls(PythonFile& file) {
  for (const Call& call : file.calls) {
    const bool moves = targets_accelerator(file, call);
    bool is_there = false;
    if (makes_float64(file, call)) {
      const Node input = call.name.empty()                ? call.receiver
                         : call.method.ends_with("_like") ? call.positional(0)
                                                          : Node();
      const bool goes_home = literal(call.argument(0, "device")) == "cpu";
      is_there = moves || (input && !goes_home && may_be_on_device(file, input));
      if (!moves && name_of(call.node.parent()) == "cpu") {
        if (is_there && call.name.empty()) cast_after_the_move(file, call);
        continue;
      }
    } else if (call.method == "register_buffer" || call.name == "torch.nn.Parameter") {
      // It moves with its module.
      const Node held = call.name.empty() ? call.argument(1, "tensor") : call.argument(0, "data");
      is_there = is_float64_tensor(file, held) && !is_complex_tensor(file, held);
    } else if (moves && !sets_dtype(file, call) && call.name.empty()) {
      is_there = is_float64_tensor(file, call.receiver) &&
                 !is_complex_tensor(file, call.receiver) &&
                 !is_one_of(name_of(call.node.parent()), {"float", "half", "long", "to", "type"});
    }
    if (!is_there) continue;

    const Node place = call.receiver ? call.function["attribute"] : call.function;
    Report report{.api = "torch.float64", .replacement = "float64 on the CPU, or float32"};
    if (is_only_reduced(file, call)) {
      // The fix is that of float64-collective, so it is over once that is made.
      const bool is_rejected =
          chips::Table::get("collectives").find("float64", file.target()) != nullptr;
      if (!is_rejected || refers_to(file, "npu_compat.all_reduce")) continue;
      report.verdict = Verdict::adapted;
      report.note = file.translate({"It is only reduced across ranks, with all its bits.",
                                    "它只用于跨进程归约，精度不会损失。"});
    } else if (call.method == "double" && is_tally(file, call.receiver)) {
      report.verdict = Verdict::advice;
      report.note = file.translate({"It only counts, and float32 counts exactly up to 16 million.",
                                    "它只用于计数，float32 在 1600 万以内可精确计数。"});
    } else if (has_fix(file, "float64", rule.name)) {
      leave_to_the_fix(file, place);
      continue;
    }
    file.report(place, std::move(report));
  }
}

static void check(PythonFile& file) {
  if (file.may_hold({"float64", "double", "Double", "complex128"})) check_calls(file);
  for (const Node place : observed_places(file)) {
    const bool is_reported = std::ranges::any_of(file.matches, [&](const Match& match) {
      return match.rule == &rule && match.statement.contains(place.range());
    });
    if (!is_reported) leave_to_the_fix(file, place);
  }
}

}  // namespace npuport::scan::rules::device_float64
