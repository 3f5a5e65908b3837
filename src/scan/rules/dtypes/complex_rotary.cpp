#include "scan/analysis/code.h"
#include "scan/analysis/values.h"

namespace npuport::scan::rules::complex_rotary {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "complex-rotary",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.5,
    .title = {"Rotary embedding in complex numbers", "复数形式的旋转位置编码"},
    .problem = {"NPU operators take complex numbers only in part: indexing rejects them, and "
                "complex128 runs slowly or not at all.",
                "NPU 算子对复数的支持不完整：索引不支持复数，complex128 则很慢或无法运行。"},
    .steps = {"Rotate with `npu_compat.rotate()`, and index through `npu_compat.indexable()`. "
              "On an NPU both work on the real and imaginary parts.\n"
              "Keep the table in complex64, with its angles worked out on the host.",
              "用 `npu_compat.rotate()` 做旋转，经 `npu_compat.indexable()` 做索引。"
              "在 NPU 上两者都按实部和虚部计算。\n"
              "旋转表使用 complex64，角度在主机上计算。"},
    .before =
        "import torch\n"
        "table = torch.polar(lengths, angles)\n"
        "turned = torch.view_as_real(pairs * table[positions])\n",
    .after =
        "import torch\n"
        "table = torch.polar(lengths, angles)\n"
        "turned = npu_compat.rotate(pairs, npu_compat.indexable(table)[positions])\n",
    .python = check,
};

/// Whether the index may be a tensor. Slices and numbers make views, which any dtype allows.
static bool may_gather(const PythonFile& file, Node subscript) {
  for (const Node index : subscript.children()) {
    if (index.field() != "subscript" ||
        index.is({"slice", "none", "ellipsis", "unary_operator", "string"}))
      continue;
    const bool is_number = file.flow.any_source(index, [](Node source) {
      return source.is("integer") || source.parent()["right"].text().starts_with("range(");
    });
    if (!is_number) return true;
  }
  return false;
}

static void check_indexing(PythonFile& file) {
  for (const Node node : file.tree.root().walk()) {
    if (!node.is("subscript") || is_assigned(node) || node.ancestor({"type"})) continue;
    const Node table = node["value"];
    if (file.is_ported(table) || name_of(table) == "shape" || !may_gather(file, node)) continue;
    // A table is often made in one file and indexed in another, but rarely under another name.
    const bool is_complex =
        is_complex_tensor(file, table) ||
        file.run_rejected(node, {"complex32", "complex64", "complex128"}) ||
        (has_word(name_of(table), {"cis"}) && has_identifier(file, "view_as_complex"));
    if (!is_complex) continue;
    file.report(node, {.api = "complex[tensor]",
                       .replacement = "torch.view_as_real",
                       .fix = pass_to("npu_compat.indexable", table)});
  }
}

static void check(PythonFile& file) {
  const bool has_complex = file.may_hold({"complex", "polar", "fft", "view_as_real"});
  if (!has_complex && file.project.options.run_findings.empty()) return;
  check_indexing(file);

  for (const Call& call : file.calls) {
    const Node product = call.positional(0);
    if (call.name == "torch.view_as_real" && product.is("binary_operator") &&
        operator_after(product.child(0)) == "*") {
      const std::uint32_t left_end = product.child(0).range().end;
      const std::uint32_t star = Range::of(operator_after(product.child(0)), file.text).begin;
      const bool same_line =
          trim(Range{left_end, star}.in(file.text)).empty() && !file.lines.starts_line(star);
      file.report(call.function,
                  {.api = "torch.view_as_real(a * b)",
                   .replacement = "real arithmetic",
                   .fix = syntax::replace(call.function.range(), "npu_compat.rotate") +
                          syntax::replace({same_line ? left_end : star, star + 1}, ",")});
    } else if (call.name == "torch.polar" && is_float64_tensor(file, call.argument(1, "angle"))) {
      const Call* taker = file.call_taking(call.node);
      if (taker && taker->name == "npu_compat.narrow") continue;
      file.report(call.function, {.api = "torch.polar (complex128)",
                                  .replacement = "complex64",
                                  .fix = pass_to("npu_compat.narrow", call.node),
                                  .may_change_results = true});
    }
  }
}

}  // namespace npuport::scan::rules::complex_rotary
