#include "scan/analysis/code.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::triton_kernel {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "triton-kernel",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 2,
    .title = {"Triton kernel", "Triton 算子"},
    .problem = {"A Triton kernel runs on an NPU only through triton-ascend, and not at all on a "
                "CPU.",
                "Triton 算子在 NPU 上只能通过 triton-ascend 运行，在 CPU 上则无法运行。"},
    .steps = {"Install triton-ascend in the place of triton, or write the kernel in plain "
              "torch.\n"
              "Keep a launch's grid between 1 and 65,535 programs.\n"
              "Keep the tiles that are live at once within the 192 KiB unified buffer.",
              "用 triton-ascend 代替 triton，或用原生 torch 重写该算子。\n"
              "每次启动的 grid 须在 1 到 65,535 个 program 之间。\n"
              "同时存活的分块须能放入 192 KiB 的统一缓冲区。"},
    .before =
        "import triton\n"
        "@triton.jit\n"
        "def scale(x): ...\n"
        "scale[(rows,)](x)\n",
    .python = check,
};

/// The grid's size, where it is a product of numbers that the file shows, and otherwise 0.
static double known_size(const PythonFile& file, Node grid) {
  double size = 1;
  for (const Node side : grid.children()) {
    double length = 0;
    for (const Node source : file.flow.sources(side)) {
      std::string digits(source.text());
      std::erase(digits, '_');
      if (source.is("integer") && is_digits(digits) && digits.size() < 18)
        length = std::stod(digits);
    }
    size *= length;
  }
  return grid.is("tuple") ? size : 0;
}

/// Whether the name is that of a function of this file under a `jit` of Triton's.
static bool is_own_kernel(const PythonFile& file, Node name) {
  if (!name.is("identifier")) return false;
  const auto is_jit = [](std::string_view used) {
    return is_under(used, "triton") && used.ends_with(".jit");
  };
  for (const Binding* binding : file.names.reaching(name)) {
    if (binding->kind != Binding::Kind::definition) continue;
    for (Node above = binding->value.previous(); above.is("decorator"); above = above.previous()) {
      if (depends_on(file, above, is_jit)) return true;
    }
  }
  return false;
}

/// Whether `kernel[grid]` is a launch. Of another file's kernel, that is a guess.
static bool is_launch(const PythonFile& file, Node kernel, Node grid) {
  if (is_own_kernel(file, kernel)) return true;
  const bool is_grid = grid.is({"tuple", "lambda"}) || has_word(names_in(grid), {"grid"});
  const bool may_be_kernel = kernel.is("identifier") ? file.names.import_of(kernel) != nullptr
                                                     : has_word(name_of(kernel), {"kernel"});
  return is_grid && may_be_kernel && has_word(names_in(file.tree.root()), {"triton"});
}

static void check(PythonFile& file) {
  if (!file.may_hold({"triton", "Triton", "TRITON"})) return;
  for (const Reference& reference : file.references) {
    if (reference.name != "triton.jit") continue;
    const Node kernel = reference.node.ancestor({"decorated_definition"})["definition"];
    Report report{.api = concat({"@triton.jit ", kernel["name"].text()}),
                  .replacement = "triton-ascend",
                  .needs_cuda = true};
    if (has_word(names_in(kernel), {"libdevice", "asm", "tma", "descriptor"})) {
      report.note =
          file.translate({"It uses NVIDIA's own instructions or library, which must be rewritten.",
                          "其中用到 NVIDIA 专有的指令或库，必须重写。"});
    } else if (!file.target().chip.float8 && contains(names_in(kernel), "float8")) {
      report.note = file.translate(
          {"It uses float8, which this chip lacks.", "其中用到该芯片不支持的 float8。"});
    }
    file.report(reference.node, std::move(report));
  }

  constexpr double most_programs = 65'535;
  for (const Call& call : file.calls) {
    if (!call.function.is("subscript")) continue;
    const Node grid = call.function["subscript"];
    if (!is_launch(file, call.function["value"], grid)) continue;
    Report report{.api = concat({call.function["value"].text(), "[grid]"}),
                  .replacement = "triton-ascend",
                  .needs_cuda = true};
    if (file.flow.any_source(
            grid, [&](Node source) { return known_size(file, source) > most_programs; })) {
      report.note = file.translate(
          {"This grid has more than 65,535 programs.", "该 grid 超过了 65,535 个 program。"});
    }
    file.report(call.function, std::move(report));
  }
}

}  // namespace npuport::scan::rules::triton_kernel
