#include "scan/analysis/cpp_source.h"
#include "scan/cpp/cpp_file.h"

namespace npuport::scan::rules::device_intrinsic {

static void check(CppFile& file);

extern const Rule rule{
    .name = "device-intrinsic",
    .category = Category::concurrency,
    .impact = Impact::medium,
    .effort = 0.1,
    .title = {"CUDA's own word in device code", "设备代码中的 CUDA 专用名称"},
    .problem = {"Ascend C has other names for atomics, barriers, shuffles and 16-bit types.",
                "原子操作、同步、shuffle 与 16 位类型在 Ascend C 中名称不同。"},
    .steps = {"Use Ascend C's name. Its shuffles and votes take no mask.",
              "改用 Ascend C 的名称。其 shuffle 与 vote 接口不带掩码参数。"},
    .before =
        "#include <cuda_runtime.h>\n"
        "__device__ void add(float* sum, float x) {\n"
        "  atomicAdd(sum, __shfl_down_sync(0xffffffff, x, 1));\n"
        "}\n",
    .after =
        "#include \"npu_include/npu_runtime.h\"\n"
        "__aicore__ void add(float* sum, float x) {\n"
        "  asc_atomic_add(sum, asc_shfl_down(x, 1));\n"
        "}\n",
    .example_file = "add.cu",
    .example_chip = "950",
    .cpp = check,
};

static bool has_full_mask(const Tokens& tokens, std::size_t open) {
  const std::vector<Span> arguments = tokens.items(tokens.inside(open));
  return tokens.opens(open) && !arguments.empty() && is_full_mask(tokens, arguments[0]);
}

/// Whether a qualifier is of one constant with its value, which needs no memory on the device.
static bool is_of_a_constant(const Tokens& tokens, std::size_t qualifier) {
  const Span whole = tokens.statement(qualifier);
  const Span head{whole.first, tokens.find(whole, {"="})};
  return qualifier < head.end && head.end < whole.end && tokens.has(head, {"const", "constexpr"}) &&
         !tokens.has(head, {"(", "[", "*", "&", "<", "operator"}) && !tokens.has(whole, {","}) &&
         !tokens[whole.end].is("{");
}

static void report_constant(CppFile& file, std::size_t at) {
  file.report(at, {.api = std::string(file.tokens[at].text),
                   .replacement = "NPU_CONSTANT",
                   .fix = syntax::replace(file.tokens.range(at), "NPU_CONSTANT")});
}

static void check_qualifier(CppFile& file, std::size_t at) {
  if (is_of_a_constant(file.tokens, at)) return report_constant(file, at);
  const Span rest{at, file.tokens.statement(at).end};
  const bool is_variable = !file.is_device_code(at) && file.tokens[at].directive == 0 &&
                           !file.tokens[at - 1].is("]") && !file.tokens.has(rest, {"__shared__"});
  Report report{.api = "__device__", .replacement = "__aicore__"};
  if (is_variable) {
    report.replacement = "aclrtMalloc";
    report.note = file.translate({"Pass a device variable to the kernel as a pointer.",
                                  "请把设备侧全局变量改为以指针传入核函数。"});
  } else {
    report.fix = syntax::replace(file.tokens.range(at), "__aicore__");
  }
  file.report(at, std::move(report));
}

static void check(CppFile& file) {
  const Tokens& tokens = file.tokens;
  for (const NameUse& use : file.names("atomic"))
    file.report_device_code(use.name, translate(file, use));
  // Where kernels are not ported each is written anew, and the rest would only crowd the report.
  if (!file.ports_kernels()) return;

  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is("__device__") && !tokens[i - 1].is("define")) check_qualifier(file, i);
  }
  for (const NameUse& use : file.names("device")) {
    const bool is_pattern = contains(use.row->key(), "*");
    if ((*use.row)["npu"] == use.row->key() || (is_pattern && !file.is_device_code(use.name.first)))
      continue;
    if (is_pattern && (tokens[use.name.first].text.ends_with("__") ||
                       tokens[use.name.first].text.starts_with("__builtin")))
      continue;
    if (use.row->key() == "__constant__" && is_of_a_constant(tokens, use.name.first)) {
      report_constant(file, use.name.first);
      continue;
    }
    Report report = translate(file, use);
    if (use.row->key().ends_with("_sync") && !has_full_mask(tokens, use.name.end)) {
      report.fix.clear();
      report.note = file.translate(
          {"Its mask may leave out part of the warp.", "其掩码可能只包含线程束的一部分。"});
    }
    file.report(use.name, std::move(report));
  }
}

}  // namespace npuport::scan::rules::device_intrinsic
