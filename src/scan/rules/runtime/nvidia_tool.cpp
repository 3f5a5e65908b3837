#include "scan/configs/config_file.h"
#include "scan/python/python_file.h"

namespace npuport::scan::rules::nvidia_tool {

static void check_python(PythonFile& file);
static void check_scripts(ConfigFile& file);

extern const Rule rule{
    .name = "nvidia-tool",
    .category = Category::configuration,
    .impact = Impact::low,
    .effort = 0.1,
    .title = {"NVIDIA's command-line tool", "NVIDIA 命令行工具"},
    .problem = {"An NPU host does not have this program.", "NPU 主机上没有这个程序。"},
    .steps = {"Run Ascend's counterpart on an NPU host.\n"
              "Its output has another form, so rewrite whatever parses it.",
              "在 NPU 主机上改用昇腾的对应工具。\n"
              "其输出格式不同，解析输出的代码也需要改写。"},
    .before =
        "import subprocess\n"
        "usage = subprocess.check_output([\"nvidia-smi\", \"-q\"])\n",
    .python = check_python,
    .config = check_scripts,
};

static std::optional<Report> judge(std::string_view command) {
  const std::string_view program = after_last(before_first(trim(command), ' '), '/');
  const std::string_view counterpart = program == "nvidia-smi" ? "npu-smi info"
                                       : is_one_of(program, {"nsys", "ncu", "nvprof"}) ? "msprof"
                                       : program == "nvcc"                             ? "bisheng"
                                                                                       : "";
  if (counterpart.empty()) return std::nullopt;
  return Report{
      .api = std::string(program), .replacement = std::string(counterpart), .needs_cuda = true};
}

static void check_python(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (!is_under(call.name, "subprocess") && !is_one_of(call.name, {"os.system", "os.popen"}))
      continue;
    for (Node source : file.flow.sources(call.argument(0, "args"))) {
      if (source.is("call")) source = source["function"]["object"];  // "nvidia-smi -q".split()
      if (source.is({"list", "tuple", "binary_operator", "concatenated_string"}))
        source = source.child(0);
      if (std::optional<Report> report = judge(string_body(source)))
        file.report(call.function, std::move(*report));
    }
  }
}

static void check_scripts(ConfigFile& file) {
  for (const Range program : file.programs) {
    if (std::optional<Report> report = judge(program.in(file.text)))
      file.report(program, std::move(*report));
  }
}

}  // namespace npuport::scan::rules::nvidia_tool
