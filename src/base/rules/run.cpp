// What a run finds on one device, where the chip raises no error.
#include "base/rules/rules.h"

namespace npuport {

std::vector<RuleInfo> run_rules() {
  return {
      {.name = "cpu-fallback",
       .severity = Severity::advice,
       .category = Category::performance,
       .impact = Impact::low,
       .title = {"Operator that falls back to the CPU", "回退到CPU的算子"},
       .problem =
           {"torch_npu has no kernel for the operator, and copies its tensors to the CPU and back.",
            "torch_npu 没有该算子的实现，会把张量拷到CPU计算后再拷回。"},
       .message = {"{?{@case}|{operator} runs on the CPU: torch_npu copies its inputs there and "
                   "its results back.{? That is at least {bytes} bytes a call.}}",
                   "{?{@case}|{operator} 在 CPU 上运行：torch_npu 把输入拷到 "
                   "CPU，再把结果拷回。{?每次调用至少 {bytes} 字节。}}"},
       .phrases =
           {{"no-kernel",
             {"{operator} has no NPU kernel, so torch_npu copies its tensors to the CPU and back.",
              "{operator} 没有 NPU 实现，torch_npu 会把张量拷到 CPU 计算后再拷回。"}}},
       .steps = {"If it is on a hot path, replace it with operators that have NPU kernels.",
                 "若位于热点路径，请改用有NPU实现的算子。"}},
      {.name = "other-result",
       .title = {"Call for which torch_npu gives another result", "torch_npu 给出不同结果的调用"},
       .problem = {"torch_npu raises no error here, but gives another value, dtype or shape than "
                   "torch does.",
                   "此处 torch_npu 不报错，但得到的数值、数据类型或形状与 torch 不同。"},
       .message = {"{@case}", "{@case}"},
       .phrases =
           {{"pool-mask",
             {"This max pool's indices are not torch's int64 positions: torch_npu gives a "
              "mask of another shape, or int32 on the 950 and under use_compatible_impl(True).",
              "此最大池化的索引不是 torch 的 int64 位置：torch_npu 给出形状不同的掩码，在 "
              "950 上或 use_compatible_impl(True) 时给出 int32。"}},
            {"pool-indices",
             {"This max pool's indices are int32, and not int64.",
              "此最大池化的索引是 int32，而不是 int64。"}},
            {"target-gradient",
             {"torch_npu gives the target of binary_cross_entropy_with_logits no gradient.",
              "torch_npu 不为 binary_cross_entropy_with_logits 的 target 计算梯度。"}},
            {"packed-mask",
             {"native_dropout's mask has eight elements in each uint8, and is not of bool.",
              "native_dropout 的掩码不是 bool，而是每个 uint8 存放八个元素。"}},
            {"ignored-mask",
             {"With a scale of 1, torch_npu's native_dropout_backward ignores its mask.",
              "scale 为 1 时，torch_npu 的 native_dropout_backward 会忽略掩码。"}},
            {"batch-statistics",
             {"Outside training this batch norm gives a mean and a deviation for each channel, "
              "where the CPU gives empty ones.",
              "非训练模式下，此批归一化会给出每个通道的均值和标准差，而 CPU 给出空张量。"}},
            {"variance",
             {"Under jit_compile this norm's third result is the variance, in one dimension, and "
              "not the inverse of the deviation.",
              "启用 jit_compile 时，此归一化的第三个结果是一维的方差，而不是标准差的倒数。"}},
            {"flat-statistics",
             {"For an empty batch native_layer_norm's mean and deviation have one dimension.",
              "批为空时，native_layer_norm 的均值和标准差只有一维。"}},
            {"rounded-distance",
             {"With p=inf in 16 bits, cdist gives no gradient to a pair whose distance was rounded "
              "up. Compute it in float32.",
              "p=inf 且使用 16 位浮点数时，距离被向上舍入的点对得不到 cdist 的梯度。请改用 float32 "
              "计算。"}},
            {"integer-division",
             {"Dividing an integer tensor in place by a number truncates, where torch raises.",
              "整数张量原地除以一个数时结果会被截断，而 torch 会报错。"}},
            {"broadcast-batch",
             {"This bmm broadcasts a batch of one, where torch raises.",
              "此 bmm 会广播大小为 1 的批，而 torch 会报错。"}},
            {"condition",
             {"{operator} on {chip} gives another result than torch unless `{needs}`, and has "
              "{values:and}.",
              "{chip} 上的 {operator} 仅在 `{needs}` 时与 torch 的结果一致，实际为 "
              "{values:and}。"}},
            {"strided-output",
             {"torch_npu leaves this call to torch's CPU kernel, which mishandles an `out` that is "
              "not contiguous.",
              "torch_npu 把此调用交给 torch 的 CPU 算子，而后者不能正确处理不连续的 `out`。"}}},
       .steps = {"See whether the program uses the part of the result that the finding names.\n"
                 "If it does, convert that part, or keep this call on the CPU.",
                 "确认程序是否用到了所指出的那部分结果。\n"
                 "若用到，请对其做转换，或把该调用留在CPU上。"}},
      {.name = "silent-float32",
       .title = {"float64 that silently becomes float32", "float64 被静默转为 float32"},
       .problem = {"A conversion to float64 on the NPU gives float32, with no error.",
                   "在NPU上转换为 float64 得到的是 float32，且不报错。"},
       .steps = {"If float32 is enough here, say so in the ported file.\n"
                 "If it is not, keep this computation on the CPU.",
                 "若此处 float32 已足够，请在适配文件中明确写出。\n"
                 "否则，请把这段计算留在CPU上。"}},
      {.name = "float16-product",
       .severity = Severity::advice,
       .impact = Impact::low,
       .title = {"float32 product that is computed in float16", "以 float16 计算的 float32 乘法"},
       .problem = {"The 310P and the first 910 have no float32 matrix product or convolution. "
                   "They round the operands to float16, which has three digits and ends at 65504.",
                   "310P 和初代 910 没有 float32 的矩阵乘和卷积，会把操作数舍入为 "
                   "float16（约三位有效数字，最大 65504）。"},
       .message = {"{chip} rounds this product's float32 operands to float16.",
                   "{chip} 会把此乘法的 float32 操作数舍入为 float16。"},
       .steps = {"Expect float16's error, and keep the operands within its range.",
                 "按 float16 的误差评估结果，并让操作数保持在其范围内。"}},
      {.name = "unwritten-memory",
       .title = {"Read of memory that was never written", "读取了从未写入的内存"},
       .problem = {"A run used values of a tensor from `empty` that nothing had written.",
                   "运行中读取了由 `empty` 分配、尚未写入的张量。"},
       .message = {"{reader} reads memory from torch.empty that was never written. On a card it "
                   "holds whatever was there before.",
                   "{reader} 读取了由 torch.empty "
                   "分配、从未写入的内存。在真实设备上，其中是此前遗留的数据。"},
       .steps = {"Fill the tensor before it is read, for example with `zeros` in place of `empty`.",
                 "先填充张量再读取，例如用 `zeros` 代替 `empty`。"}},
      {.name = "freed-memory",
       .title = {"Read of freed memory", "读取了已释放的内存"},
       .problem = {"A graph was replayed after a tensor that it reads had been freed.",
                   "图重放时，它读取的张量已被释放。"},
       .message = {"{reader} reads device memory that has been freed. A graph's tensors must live "
                   "as long as it is replayed.",
                   "{reader} 读取了已释放的设备内存。只要图还会重放，它的张量就必须保留。"},
       .steps = {"Keep the graph's inputs and outputs alive for as long as it is replayed.",
                 "只要还会重放，就要保留图的输入和输出张量。"}},
      {.name = "endless-wait",
       .title = {"Wait for an event that never comes", "等待永远不会发生的事件"},
       .problem = {"A stream waits for an external event that nothing records. A card would hang.",
                   "流在等待一个从未被记录的外部事件，在真实设备上会卡死。"},
       .message = {"A stream waits for an external event that is never recorded.",
                   "流在等待一个从未被记录的外部事件。"},
       .steps = {"Record the event before the stream is synchronised.",
                 "在同步该流之前记录该事件。"}},
      {.name = "attention-mask",
       .title = {"Sparse mode without its mask", "稀疏模式缺少对应的掩码"},
       .problem = {"A fused attention's causal modes need a fixed triangular mask, and give wrong "
                   "results without it.",
                   "融合注意力的因果模式需要固定的三角掩码，否则结果错误。"},
       .message = {"Attention has sparse_mode={sparse_mode}{@case}",
                   "注意力使用了 sparse_mode={sparse_mode}，{@case}"},
       .phrases = {{"missing",
                    {" and no atten_mask, so the mode is ignored and every query sees every key. "
                     "Pass torch.ones(2048, 2048).triu(1).bool() as the mask.",
                     "却没有 atten_mask，因此该模式被忽略，每个 query 都能看到所有 key。"}},
                   {"not-triangular",
                    {", and its atten_mask is not true exactly above the diagonal, so a card gives "
                     "wrong results. Pass torch.ones(2048, 2048).triu(1).bool().",
                     "但 atten_mask 并非恰好在对角线上方为真，在真实设备上结果错误。"}}},
       .steps = {"Pass `torch.ones(2048, 2048).triu(1).bool()` as `atten_mask`.",
                 "把 `torch.ones(2048, 2048).triu(1).bool()` 作为 `atten_mask` 传入。"}},
      // A port's own headers find these two, and hand over the detail as text.
      {.name = "kernel-out-of-bounds",
       .title = {"Kernel that leaves its memory", "核函数越界访问"},
       .problem = {"A thread read or wrote past a tensor, past shared memory, or in host memory.",
                   "某个线程的读写超出了张量或共享内存的范围，或访问了主机内存。"},
       .message = {"{detail}", "核函数越界访问：{detail}"},
       .steps = {"Check the index against the size before the access. A GPU often lets this pass "
                 "unseen.",
                 "访问前先检查下标。GPU 上这类错误往往不会暴露。"}},
      {.name = "divergent-barrier",
       .title = {"Barrier that not all threads reach", "并非所有线程都到达的同步点"},
       .problem = {"Some threads of a block wait at a barrier while others have returned or wait "
                   "elsewhere. The chip would hang.",
                   "线程块中部分线程在同步点等待，其余线程已返回或在别处等待。芯片会因此死锁。"},
       .message = {"{detail}", "并非所有线程都到达同步点：{detail}"},
       .steps = {"Move the barrier out of the branch, and let idle threads reach it instead of "
                 "returning.",
                 "把同步点移出分支，并让空闲线程也到达同步点，而不是提前返回。"}},
      {.name = "not-emulated",
       .severity = Severity::advice,
       .title = {"Call that the emulator lacks", "模拟器未实现的调用"},
       .problem =
           {"This is a gap in npuport. It says nothing about the program, and is never a blocker.",
            "这是 npuport 的缺口，与程序本身无关，也从不算作堵点。"},
       .message = {"{what} is not emulated. This is a gap in npuport, not a fault of the program.",
                   "模拟器尚未实现：{what}。这是 npuport 的缺口，不是程序的问题。"},
       .steps = {"Run on a card, or add the operator to the emulator.",
                 "在真实设备上运行，或为模拟器补充该算子。"}},
  };
}

}  // namespace npuport
