#include "scan/python/python_file.h"

namespace npuport::scan::rules::syntax_error {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "syntax-error",
    .category = Category::configuration,
    .impact = Impact::high,
    .effort = 0.1,
    .verdict = Verdict::broken,
    .title = {"Syntax error", "语法错误"},
    .problem = {"The file is not valid Python 3, so it is scanned as far as it can be, and not "
                "rewritten.",
                "该文件不是合法的 Python 3 代码，只能尽量扫描，不会被改写。"},
    .steps = {"Fix the file, and review again.", "修正该文件后重新审查。"},
    .before =
        "def train(:\n"
        "    pass\n",
    .python = check,
};

static void check(PythonFile& file) {
  if (const std::optional<Range> error = file.tree.first_error()) {
    const Range line = file.lines.line(file.lines.line_of(error->begin));
    file.File::report({line.begin, line.begin}, line, {});
  }
}

}  // namespace npuport::scan::rules::syntax_error
