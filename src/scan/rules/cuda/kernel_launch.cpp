#include "scan/analysis/cpp_source.h"
#include "scan/cpp/cpp_file.h"

namespace npuport::scan::rules::kernel_launch {

static void check(CppFile& file);

extern const Rule rule{
    .name = "kernel-launch",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.2,
    .title = {"Kernel launch", "核函数启动"},
    .problem = {"The launch needs CUDA's compiler, and may have more blocks than the chip takes.",
                "该启动依赖 CUDA 编译器，且线程块数可能超过芯片上限。"},
    .steps = {"Use `NPU_LAUNCH`. It passes structs field by field, splits a grid of more than "
              "65,535 blocks, and runs on the host where CANN's compiler is missing.\n"
              "On the A2 and A3 it starts no SIMT code, but the kernel's translation or its slot.",
              "改用 `NPU_LAUNCH`：它逐字段传递结构体，拆分超过 65535 个线程块的网格，并在没有 CANN "
              "编译器时于主机上运行。\n"
              "在 A2 和 A3 上它不启动 SIMT 代码，而是启动核函数的译文或其 `NPU_SLOT`。"},
    .before =
        "#include <cuda_runtime.h>\n"
        "void run(float* x, int n) { scale<<<n / 256, 256>>>(x); }\n",
    .after =
        "#include \"npu_include/npu_runtime.h\"\n"
        "void run(float* x, int n) { NPU_LAUNCH(scale, (n / 256, 256), x); }\n",
    .example_file = "run.cu",
    .example_chip = "950",
    .cpp = check,
};

static bool is_triple(const Tokens& tokens, std::size_t first, std::string_view mark) {
  return tokens[first].is(mark) && tokens[first + 1].is(mark) && tokens[first + 2].is(mark);
}

static Edits as_macro(const Tokens& tokens, Span kernel, std::size_t close) {
  const std::size_t open = kernel.end, call = close + 3;
  const bool is_one_word = kernel.size() == 1;
  const bool is_adjacent = tokens.range(open - 1).end == tokens.range(open).begin;
  const Span arguments = tokens.inside(call);
  Edits edits = syntax::wrap(tokens.range(kernel), is_one_word ? "NPU_LAUNCH(" : "NPU_LAUNCH((",
                             is_one_word ? "," : "),");
  edits.push_back({tokens.range({open, open + 3}), is_adjacent ? " (" : "("});
  const bool goes_on =
      arguments.size() > 0 && tokens.range(call).end == tokens.range(call + 1).begin;
  edits.push_back({tokens.range({close, call + 1}), arguments.size() == 0 ? ")"
                                                    : goes_on             ? "), "
                                                                          : "),"});
  // The macro deduces its arguments' types, and NULL's is a number's.
  for (const Span argument : tokens.items(arguments)) {
    if (tokens.spelling(argument) == "NULL") edits.push_back({tokens.range(argument), "nullptr"});
  }
  return edits;
}

static void check_launch(CppFile& file, std::size_t open) {
  const Tokens& tokens = file.tokens;
  const Span kernel{tokens.operand_before(open), open};
  const std::size_t limit = tokens.statement(open).end;
  std::size_t close = open + 3;
  while (close < limit && !(is_triple(tokens, close, ">") && tokens.opens(close + 3)))
    close = std::max(close, tokens[close].partner) + 1;

  const std::string_view name = tokens[tokens.find(kernel, {"<"}) - 1].text;
  Report report{.api = concat({name, "<<<>>>"}), .replacement = "NPU_LAUNCH"};
  const bool is_foreign =
      tokens[kernel.first + 1].is("::") && !file.project.device_code.is_kernel(name);
  if (is_foreign || file.is_device_code(open)) {
    report.note = file.translate({"It launches a library's kernel, or launches from the device.",
                                  "它启动的是库中的核函数，或在设备侧发起启动。"});
  } else if (kernel.size() > 0 && close < limit) {
    report.fix = as_macro(tokens, kernel, close);
  }
  file.report_device_code({open, open + 1}, std::move(report));
}

/// `(void*)kernel<T>` and `void* arguments[] = {&a}`, which are for cudaLaunchKernel.
static void check_pointer(CppFile& file, std::size_t i) {
  const Tokens& tokens = file.tokens;
  if (!tokens[i].is("void") || !tokens[i + 1].is("*")) return;
  Report report{.api = "cudaLaunchKernel", .replacement = "NPU_KERNEL"};
  const std::size_t name = tokens[i + 3].is("&") ? i + 4 : i + 3;
  if (tokens[i - 1].is("(") && tokens[i + 2].is(")") &&
      file.project.device_code.is_kernel(tokens[name].text)) {
    const std::size_t end = tokens[name + 1].is("<") ? tokens.after(name + 1) : name + 1;
    report.fix =
        syntax::replace({tokens.range(i - 1).begin, tokens.range(name).begin}, "NPU_KERNEL(") +
        syntax::insert(tokens.range(end - 1).end, ")");
  } else if (const std::size_t list = tokens.after(i + 3) + 1;
             tokens[i + 3].is("[") && tokens[list].is("{") && tokens.opens(list) &&
             tokens[list + 1].is({"&", "("}) && has_sequence(tokens, {"cudaLaunchKernel"})) {
    const Span addresses = tokens.inside(list);
    report.fix = syntax::replace(tokens.range({i, list + 1}),
                                 concat({"auto ", tokens[i + 2].text, " = npu_port::arguments("})) +
                 syntax::replace(tokens.range(addresses.end), ")");
    for (const Span address : tokens.items(addresses)) {
      if (tokens[address.first].is("(") && tokens[address.first + 1].is("void"))
        report.fix.push_back({tokens.range({address.first, tokens.after(address.first)}), ""});
    }
  }
  if (!report.fix.empty()) file.report(i, std::move(report));
}

static void check(CppFile& file) {
  const Tokens& tokens = file.tokens;
  const bool has_pointers = file.ports_kernels() && file.project.device_code.launches_by_pointer();
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (is_triple(tokens, i, "<") && !tokens[i - 1].is({"operator", "<"}) && !tokens[i + 3].is("<"))
      check_launch(file, i);
    if (has_pointers) check_pointer(file, i);
  }
  for (const NameUse& use : file.names("launch"))
    file.report_device_code(use.name, translate(file, use));
}

}  // namespace npuport::scan::rules::kernel_launch
