// The calls that a chip rejects, in a run or in a graph.
#include "base/rules/rules.h"

namespace npuport {
namespace {

constexpr Phrase kElsewhere{
    "elsewhere",
    {" {?That is allowed on {chips:and}|No chip is known to allow that}.{? ({code})}",
     "{?{chips:and} 允许此调用|已知的芯片都不允许此调用}。{?（{code}）}"}};

constexpr Text kChangeTheCall{
    "In the ported file, give the call a dtype, rank and shape that the chip accepts, or compute "
    "it on the CPU.\n"
    "Review again with `--run`, to see that the results hold.",
    "在适配文件中改用芯片支持的数据类型、维数和形状，或改在CPU上计算。\n"
    "用 `--run` 重新审查，确认结果不变。"};

}  // namespace

std::vector<RuleInfo> rejection_rules() {
  return {
      {.name = "refused-dtype",
       .is_rejection = true,
       .title = {"Dtype that the chip rejects", "芯片不支持的数据类型"},
       .problem = {"An operator or a reduction got a dtype that it does not take on this chip.",
                   "算子或归约收到了在该芯片上不支持的数据类型。"},
       .message = {"{?{@case}|{operator} on {chip} needs {argument} to be {allowed:or}, and it is "
                   "{dtype}.}{>elsewhere}",
                   "{?{@case}|{chip} 上的 {operator} 要求 {argument} 为 {allowed:or}，实际为 "
                   "{dtype}。}{>elsewhere}"},
       .phrases = {{"follows",
                    {"{operator} on {chip} needs {argument} to be {?{allowed:or}, or "
                     "}{other_dtype} as {?{other}|the input} is, and it is {dtype}.",
                     "{chip} 上的 {operator} 要求 {argument} {?为 {allowed:or}，或}与{? {other} "
                     "|输入}同为 {other_dtype}，实际为 {dtype}。"}},
                   {"other",
                    {"{operator} on {chip} needs {argument} to have another dtype than {dtype}.",
                     "{chip} 上的 {operator} 不支持 {argument} 为 {dtype}。"}},
                   {"chip",
                    {"{operator} on {chip} needs {?{argument}|an argument} to have a dtype that "
                     "the chip has, and it is {dtype}.",
                     "{chip} 上的 {operator} 要求{? {argument} "
                     "|参数}使用该芯片具备的数据类型，实际为 {dtype}。"}},
                   {"reduction",
                    {"HCCL on {chip} has no {dtype} reduction.",
                     "{chip} 上的 HCCL 不支持 {dtype} 归约。"}},
                   kElsewhere},
       .steps = kChangeTheCall},
      {.name = "refused-rank",
       .is_rejection = true,
       .title = {"Number of dimensions that the chip rejects", "芯片不支持的维数"},
       .problem =
           {"An operator got a tensor with more or fewer dimensions than it takes on this chip.",
            "算子收到的张量维数不在该芯片支持的范围内。"},
       .message = {"{operator} on {chip} needs {argument} to have {?{allowed:or}|{least} to "
                   "{most}|at most {most}} dimensions, and it has {rank}.{>elsewhere}",
                   "{chip} 上的 {operator} 要求 {argument} {?为 {allowed:or}|为 {least} 至 "
                   "{most}|至多 {most}} 维，实际为 {rank} 维。{>elsewhere}"},
       .phrases = {kElsewhere},
       .steps = kChangeTheCall},
      {.name = "refused-shape",
       .is_rejection = true,
       .title = {"Shape that the chip rejects", "芯片不支持的形状"},
       .problem = {"An operator got a tensor whose sizes it does not take on this chip.",
                   "算子收到了在该芯片上不支持的张量形状。"},
       // A port's own headers give the detail of a kernel launch as text.
       .message =
           {"{?{detail}|{operator} on {chip} needs {@case}.{>elsewhere}}",
            "{?芯片不支持该启动配置：{detail}|{chip} 上的 {operator} 要求{@case}。{>elsewhere}}"},
       .phrases =
           {{"last-axis-max",
             {"the last axis of {argument} to be at most {bound}, and its shape is {shape}",
              " {argument} 的最后一维不超过 {bound}，实际形状为 {shape}"}},
            {"last-axis-step",
             {"the last axis of {argument} to be a multiple of {bound}, and its shape is {shape}",
              " {argument} 的最后一维是 {bound} 的倍数，实际形状为 {shape}"}},
            {"query-axis",
             {"the query's {axis} to be at most {bound}, and it is {size}",
              " query 的 {axis} 轴不超过 {bound}，实际为 {size}"}},
            {"mask",
             {"the mask to be {allowed:or}{? with sparse_mode={sparse_mode}|, as it does not "
              "broadcast over queries or keys}, and it is {shape}",
              "掩码形状为 {allowed:or}（{?sparse_mode={sparse_mode}|掩码不沿 query 或 key "
              "广播}），实际为 {shape}"}},
            kElsewhere},
       .steps = kChangeTheCall},
      {.name = "refused-argument",
       .is_rejection = true,
       .title = {"Arguments that the chip rejects", "芯片不支持的参数"},
       .problem = {"A call's sizes, dtypes, formats or options break a condition that its operator "
                   "has on this chip.",
                   "调用的尺寸、数据类型、格式或选项不满足它在该芯片上的约束。"},
       .message = {"{operator} on {chip} needs `{needs}`{? where `{when}`}, and has {values:and}.",
                   "{chip} 上的 {operator} {?在 `{when}` 时}要求 `{needs}`，实际为 {values:and}。"},
       .steps = {"In the ported file, cast, pad or split the arguments until the condition "
                 "holds, or use plain operators in place of a fused one.\n"
                 "Review again with `--run`, to see that the results hold.",
                 "在适配文件中转换、补齐或拆分参数以满足该约束，或用普通算子代替融合算子。\n"
                 "用 `--run` 重新审查，确认结果不变。"}},
      {.name = "refused-operator",
       .is_rejection = true,
       .title = {"Operator that the chip lacks", "芯片缺少的算子"},
       .problem =
           {"The chip lacks this operator, this reduction, or the SIMT mode that a kernel needs.",
            "该芯片没有此算子、此归约，或核函数所需的 SIMT 模式。"},
       .message = {"{?{@case}|{operator} on {chip} does not exist.}{>elsewhere}",
                   "{?{@case}|{chip} 上没有 {operator}。}{>elsewhere}"},
       .phrases = {{"raises",
                    {"torch_npu rejects this call of {operator} on {chip}: {error}",
                     "torch_npu 在 {chip} 上拒绝此 {operator} 调用：{error}"}},
                   {"reduction",
                    {"HCCL on {chip} has no {operator} reduction.",
                     "{chip} 上的 HCCL 不支持 {operator} 归约。"}},
                   {"simt",
                    {"{operator} is a SIMT kernel, and {chip} has no SIMT mode.",
                     "{operator} 是 SIMT 核函数，而 {chip} 没有 SIMT 模式。"}},
                   kElsewhere},
       .steps = kChangeTheCall},
      {.name = "sync-in-capture",
       .is_rejection = true,
       .title = {"Host synchronisation while a graph is captured", "图捕获期间的主机同步"},
       .problem = {"Nothing runs during capture, so the host cannot wait for a value.",
                   "捕获期间不执行计算，主机无法等待结果。"},
       .message =
           {"The host waits for the device while a graph is being captured. Move .item(), "
            "synchronize() and blocking copies out of the capture.",
            "图捕获期间主机在等待设备。请把 .item()、synchronize() 和阻塞拷贝移出捕获区域。"},
       .steps =
           {"Move `item()`, `cpu()`, printing and branches on tensors out of the captured region.",
            "把 `item()`、`cpu()`、打印以及依赖张量值的分支移出捕获区域。"}},
      {.name = "unsafe-in-capture",
       .is_rejection = true,
       .title = {"Call that a graph cannot hold", "无法捕获进图的调用"},
       .problem = {"The call acts at once, so a replay would not repeat it.",
                   "该调用会立即生效，重放时不会再次执行。"},
       .message = {"{@case}", "{@case}"},
       .phrases =
           {{"pageable-copy",
             {"A copy to or from host memory that is not pinned cannot be captured.",
              "与非锁页主机内存之间的拷贝无法被捕获。"}},
            {"unjoined-stream",
             {"The capture ends before its stream has waited for the work of another that joined "
              "it.",
              "捕获结束时，捕获流尚未等待加入捕获的其他流完成工作。"}},
            {"outside-event",
             {"A captured stream waits for an event that was recorded outside the capture.",
              "被捕获的流在等待一个于捕获之外记录的事件。"}},
            {"query",
             {"A stream or an event is queried while it is being captured. Its work has not run.",
              "在捕获期间查询了流或事件，而其工作尚未执行。"}}},
       .steps = {"Make the call before the capture, and pin host memory that is copied during it.",
                 "在捕获之前完成该调用；捕获期间要拷贝的主机内存须为锁页内存。"}},
  };
}

}  // namespace npuport
