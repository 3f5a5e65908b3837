// What is amiss with a port's own files, and not with the project's code.
#include "base/rules/rules.h"

namespace npuport {

std::vector<RuleInfo> port_file_rules() {
  return {
      {.name = "stale-twin",
       .category = Category::configuration,
       .title = {"Ported file older than its original", "适配文件落后于原始文件"},
       .problem = {"A ported file that was edited by hand, or whose origin is unknown, is never "
                   "rewritten, so it lacks what has changed in its original since.",
                   "手工修改过或来源不明的适配文件不会被重写，因此缺少原始文件此后的改动。"},
       .message = {"`{file}.npu` may have been edited by hand, and was not made from the present "
                   "`{file}`.",
                   "`{file}.npu` 可能经过手工修改，且并非由当前的 `{file}` 生成。"},
       .steps = {"Carry the change from `{file}` into `{file}.npu`, then remove the entry for "
                 "`{file}` under `twins` in `npu_port.json`.\n"
                 "Or move `{file}.npu` away, and the next review writes a new one.",
                 "把 `{file}` 的改动合入 `{file}.npu`，再删除 `npu_port.json` 中 `twins` 下 "
                 "`{file}` 的条目。\n"
                 "或者移走 `{file}.npu`，下次审查会重新生成。"}},
      {.name = "broken-twin",
       .category = Category::configuration,
       .title = {"Ported file that cannot be read", "适配文件无法解析"},
       .problem = {"A ported file that was edited by hand no longer parses, so none of its "
                   "blockers counts as adapted.",
                   "手工修改过的适配文件无法解析，其中的堵点都不算已适配。"},
       .message = {"`{file}.npu` was edited by hand, and cannot be read: {reason}",
                   "`{file}.npu` 经过手工修改，现在无法解析：{reason}"},
       .steps = {"Fix `{file}.npu`, or move it away so that the next review writes a new one.",
                 "修正 `{file}.npu`，或将其移走，下次审查会重新生成。"}},
      {.name = "name-taken",
       .category = Category::configuration,
       .title = {"Module name already in use", "模块名已被占用"},
       .problem = {"The project has a module named as one that the port adds.",
                   "项目中已有与适配新增模块同名的模块。"},
       .message = {"The ported files import npuport's module of this name, but `{file}` is the "
                   "project's own.",
                   "适配文件需要导入 npuport 的同名模块，但 `{file}` 是项目自己的文件。"},
       .steps = {"Rename `{file}` and its imports, then review again.",
                 "重命名 `{file}` 及对它的导入，然后重新审查。"}},
      {.name = "unlisted-modules",
       .category = Category::configuration,
       .title = {"Added modules that would not be installed", "新增模块不会被安装"},
       .problem =
           {"The project installs single modules, and those that the port adds are not among them.",
            "项目按单个模块安装，而适配新增的模块不在其列。"},
       .message = {"`{file}` installs single modules, so `pip install .` fails or leaves out "
                   "`npu_compat.py`.",
                   "`{file}` 安装的是单文件模块，`pip install .` 会失败或漏掉 `npu_compat.py`。"},
       .steps = {"In `{file}`, list the project's modules, `npu_compat` and `npu_ops` under "
                 "`py_modules` (`py-modules` in the `[tool.setuptools]` table of pyproject.toml).",
                 "在 `{file}` 的 `py_modules`（pyproject.toml 中为 `[tool.setuptools]` 表的 "
                 "`py-modules`）里列出项目的模块以及 `npu_compat` 和 `npu_ops`。"}},
  };
}

}  // namespace npuport
