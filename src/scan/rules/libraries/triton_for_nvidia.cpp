#include <algorithm>

#include "scan/libraries.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::triton_for_nvidia {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "triton-for-nvidia",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.25,
    .title = {"Triton code for NVIDIA's GPUs", "面向 NVIDIA GPU 的 Triton 代码"},
    .problem = {"triton-ascend compiles neither NVIDIA's libdevice, nor TF32, nor inline PTX.",
                "triton-ascend 无法编译 NVIDIA 的 libdevice、TF32 或内联 PTX。"},
    .steps = {"Call `npu_compat.libdevice`, which is Ascend's on an NPU and NVIDIA's on CUDA.\n"
              "Leave `tl.dot`'s precision out: it is then TF32 on CUDA, and exact on an NPU.\n"
              "Write PTX, and any function that Ascend's libdevice lacks, with `tl` operations.",
              "改用 `npu_compat.libdevice`：它在 NPU 上是昇腾的实现，在 CUDA 上是 NVIDIA 的实现。\n"
              "去掉 `tl.dot` 的精度参数：此时在 CUDA 上为 TF32，在 NPU 上为全精度。\n"
              "PTX 以及昇腾 libdevice 没有的函数，请用 `tl` 的运算改写。"},
    .before =
        "import triton.language as tl\n"
        "y = tl.extra.cuda.libdevice.tanh(tl.dot(a, b, allow_tf32=True))\n",
    .after =
        "import triton.language as tl\n"
        "y = npu_compat.libdevice.tanh(tl.dot(a, b))\n",
    .python = check,
};

/// The function that a name stands for in NVIDIA's libdevice, or nothing.
static std::string_view libdevice_function(std::string_view name) {
  const bool is_in_it = is_one_of(before_last(name, '.'), {"triton.language.extra.libdevice",
                                                           "triton.language.extra.cuda.libdevice"});
  return is_in_it ? after_last(name, '.') : "";
}

static bool ascend_has(const PythonFile& file, std::string_view function) {
  const auto offered = triton_backend(file.target())->list("libdevice");
  return std::ranges::find(offered, function) != offered.end();
}

static void check_libdevice(PythonFile& file, const Reference& reference) {
  const std::string_view function = libdevice_function(reference.name);
  if (function.empty()) return;
  Report report{.api = reference.name, .needs_cuda = true};
  if (ascend_has(file, function)) {
    report.replacement = concat({"npu_compat.libdevice.", function});
    report.fix = syntax::replace(reference.node.range(), report.replacement);
  } else {
    report.note = file.translate({"Ascend's libdevice lacks it.", "昇腾的 libdevice 没有该函数。"});
  }
  file.report(reference.node, std::move(report));
}

/// triton-ascend has no `extra.cuda`. The module beside it has the same names, on both devices.
static void check_import(PythonFile& file, const Import& import) {
  constexpr std::string_view cuda = "triton.language.extra.cuda";
  if (!is_under(import.path, cuda) || import.is_adapted) return;
  Report report{.api = import.path, .needs_cuda = true};
  const bool is_libdevice = is_under(import.meaning, concat({cuda, ".libdevice"}));
  if (is_libdevice && import.local != "*") {
    report.replacement = concat({"triton.language.extra", import.meaning.substr(cuda.size())});
    report.verdict = Verdict::adapted;
  }
  const std::string name = report.replacement;
  if (file.report(import.item, std::move(report))) {
    file.redirects.push_back(
        {&import, std::string(before_last(name, '.')), std::string(after_last(name, '.'))});
  }
}

static void check_dot(PythonFile& file, const Call& call) {
  const Node allowed = call.keyword("allow_tf32"), precision = call.keyword("input_precision");
  const bool is_plain = (allowed && allowed.text() == "True") || literal(precision) == "tf32";
  if (!is_plain && literal(precision) != "tf32x3") return;
  const Node argument = (allowed ? allowed : precision).parent();
  Report report{.api = std::string(argument.text()), .replacement = "tl.dot", .needs_cuda = true};
  if (!is_plain) {
    report.fix = syntax::replace(precision.range(), quoted_like(precision, "ieee"));
  } else if (const Node earlier = argument.previous()) {
    const Range removed{earlier.range().end, argument.range().end};
    if (!contains(removed.in(file.text), "#")) report.fix = syntax::replace(removed, "");
  }
  file.report(argument, std::move(report));
}

static void check(PythonFile& file) {
  if (!file.may_hold({"triton"}) || !triton_backend(file.target())) return;
  for (const Import& import : file.names.imports()) check_import(file, import);
  for (const Reference& reference : file.references) {
    check_libdevice(file, reference);
    if (reference.name == "triton.language.inline_asm_elementwise")
      file.report(reference.node, {.api = reference.name, .needs_cuda = true});
  }
  for (const Call& call : file.calls) {
    if (call.name == "triton.language.dot") check_dot(file, call);
  }
}

}  // namespace npuport::scan::rules::triton_for_nvidia
