#include <algorithm>

#include "scan/analysis/conditions.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::cuda_fast_path {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "cuda-fast-path",
    .category = Category::operators,
    .impact = Impact::low,
    .effort = 0,
    .verdict = Verdict::guarded,
    .title = {"CUDA-only path behind a test", "有条件保护的 CUDA 专用路径"},
    .problem = {"The code runs only on CUDA, and the project has another path for other devices. "
                "Porting the test would lead an NPU into it.",
                "这段代码只在 CUDA 上运行，项目为其他设备准备了另一条路径。若改写该判断，"
                "反而会让 NPU 走进来。"},
    .steps = {"Leave it. An NPU takes the other path, which may be slower.",
              "保持不变。NPU 会走另一条路径，速度可能较慢。"},
    .before =
        "def scale(x):\n"
        "    if x.is_cuda:\n"
        "        import scale_cuda\n"
        "        return scale_cuda.forward(x)\n"
        "    return x * 2\n",
    .python = check,
};

/// Whether the program has something else to do when the test fails.
static bool has_other_path(Node branching, Node body) {
  return !branching.is("if_statement") || branching["alternative"] ||
         (body.last_child().is("return_statement") && branching.next());
}

static void check(PythonFile& file) {
  if (std::ranges::none_of(file.matches, &Match::needs_cuda)) return;
  for (const Node branching : file.tree.root().walk()) {
    if (!branching.is({"if_statement", "elif_clause", "conditional_expression"})) continue;
    const Node condition = condition_of(branching);
    if (!needs_cuda_in_itself(file, condition)) continue;
    const Node body = body_of(branching);

    const auto any_match = [&](Node node, auto&& holds) {
      return std::ranges::any_of(file.matches, [&](const Match& match) {
        return node.range().contains(match.at) && holds(match);
      });
    };
    const auto is_from = [](std::string_view name) {
      return [=](const Match& match) { return match.rule->name == name; };
    };
    const bool tests_tensor = any_match(condition, is_from("device-test"));
    if (!tests_tensor && !any_match(condition, is_from("cuda-probe"))) continue;
    if (!any_match(body, [](const Match& match) { return match.needs_cuda; })) continue;
    // A test that is ported where it is imported cannot be left as it was.
    const auto is_redirected = [](const Match& match) {
      return match.is(Verdict::adapted) && match.fix.empty();
    };
    if (any_match(condition, is_redirected)) continue;
    // A branch that also sets up the device is one that an NPU must take.
    const bool ports_more =
        any_match(body, [](const Match& match) { return match.is(Verdict::adapted); });
    if (ports_more && !(tests_tensor && has_other_path(branching, body))) continue;

    for (Match& match : file.matches) {
      if (condition.range().contains(match.at) ||
          (body.range().contains(match.at) && !match.is(Verdict::broken) &&
           !is_redirected(match))) {
        match.guard(file.translate(rule.problem));
        match.rule = &rule;
      }
    }
  }
}

}  // namespace npuport::scan::rules::cuda_fast_path
