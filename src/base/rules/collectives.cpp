// What a run finds among the ranks of a job.
#include "base/rules/rules.h"

namespace npuport {
namespace {

/// What each rank is doing. The lists have an item for each rank.
constexpr Phrase kCalls{
    "calls",
    {"{*ranks|; |rank {ranks} {?calls {calls}{? ({reductions})}{? on {counts} {dtypes}}{? with "
     "root {roots}}|passes a tensor on npu:{devices}} at {?{places}|an unknown line}}",
     "{*ranks|；|rank {ranks} 在 {?{places}|未知行} {?调用 {calls}{?（{reductions}）}{?，{counts} "
     "个 {dtypes}}{?，根进程为 {roots}}|传入了 npu:{devices} 上的张量}}"}};

}  // namespace

std::vector<RuleInfo> collective_rules() {
  return {
      {.name = "collective-mismatch",
       .title = {"Ranks that disagree on a collective", "各进程的集合通信不一致"},
       .problem =
           {"The ranks called different collectives, or gave different dtypes, counts or roots. A "
            "cluster hangs or computes wrong numbers.",
            "各进程调用了不同的集合通信，或数据类型、元素个数、根进程不同。在集群上会卡死或算错。"},
       .message = {"The ranks disagree on {@case}: {>calls}.", "各进程的{@case}不一致：{>calls}。"},
       .phrases = {{"collective", {"which collective to run", "集合通信种类"}},
                   {"dtype", {"the dtype", "数据类型"}},
                   {"reduction", {"the reduction", "归约方式"}},
                   {"root", {"the root", "根进程"}},
                   {"uneven", {"whether the parts are of one size", "切分方式（是否等长）"}},
                   {"count",
                    {"the count{? (rank {sender} sends {sent} elements to rank {receiver}, which "
                     "expects {expected})}",
                     "元素个数{?（rank {sender} 向 rank {receiver} 发送 {sent} 个，而后者预期 "
                     "{expected} 个）}"}},
                   kCalls},
       .steps = {"Make every rank reach the same call with tensors of the same dtype and size; the "
                 "message has each rank's line.",
                 "让每个进程以相同的数据类型和大小执行同一调用；消息中列出了各进程所在的行。"}},
      {.name = "wrong-device",
       .title = {"Collective on the wrong device", "集合通信用错了设备"},
       .problem = {"Two ranks used one device, or a rank passed a tensor that is not on its own.",
                   "两个进程使用了同一设备，或某个进程传入了不在自己设备上的张量。"},
       .message = {"{@case}", "{@case}"},
       .phrases =
           {{"changed",
             {"A tensor is not on the device that its rank has used with this group: {>calls}.",
              "张量不在其进程此前用于该通信组的设备上：{>calls}。"}},
            {"shared",
             {"HCCL needs one rank per device, but {*ranks| and |rank {ranks} at {?{places}|an "
              "unknown line}} both pass a tensor on npu:{device}. Call "
              "torch.npu.set_device(local_rank) first.",
              "HCCL 要求每个设备只有一个进程，但 {*ranks|和 |rank "
              "{ranks}（{?{places}|未知行}）}都传入了 npu:{device} 上的张量。"}},
            kCalls},
       .steps =
           {"Call `torch.npu.set_device(local_rank)` before any tensor is made, and use no fixed "
            "device index.",
            "在创建任何张量之前调用 `torch.npu.set_device(local_rank)`，并且不要写死设备序号。"}},
      {.name = "rank-left",
       .title = {"Rank that left early", "进程提前退出"},
       .problem = {"A rank ended, or stopped answering, while others waited for it.",
                   "其他进程仍在等待时，某个进程已退出或不再响应。"},
       .message = {"{?{@case}|{?Rank {*lost|, and rank |{lost} {@how} (it last called this group "
                   "at {?{lost_places}|an unknown line})}|A rank {@how}}, while {>calls}.}",
                   "{?{@case}|{?{*lost|，|rank {lost} {@how}（最后一次调用该通信组是在 "
                   "{?{lost_places}|未知行}）}|某个进程{@how}}，此时 {>calls}。}"},
       .phrases =
           {{"left", {"has left", "已退出"}},
            {"timed-out",
             {"has not answered within HCCL_EXEC_TIMEOUT", "在 HCCL_EXEC_TIMEOUT 内没有响应"}},
            {"absent",
             {"The group's rank {absent:and} has not come to its first collective, and {?{seconds} "
              "s have passed|a process of the job has ended}{?; {*ranks|; |rank {ranks} waits at "
              "{?{places}|an unknown line}}}.",
              "通信组的 rank {absent:and} 没有到达第一次集合通信，且{?已过去 {seconds} "
              "秒|作业中已有进程退出}{?；{*ranks|；|rank {ranks} 在 {?{places}|未知行} 等待}}。"}},
            kCalls},
       .steps =
           {"Find why that rank ended: its own error comes first in the output.\n"
            "If its loop is shorter than the others', give all ranks the same number of steps.",
            "查明该进程退出的原因：它自己的报错在输出中最先出现。\n"
            "若它的循环比其他进程短，请让所有进程执行相同的步数。"}},
  };
}

}  // namespace npuport
