#include "scan/analysis/observed.h"

#include <algorithm>
#include <set>
#include <string>

namespace npuport::scan {
namespace {

bool is_for_this_rule(const PythonFile& file, const Diagnostic& finding) {
  return finding.rule == file.rule().name && finding.location.file == file.path;
}

/// "LINE:COLUMN", as Python's bytecode gives the end of a call.
std::string end_of_call(const PythonFile& file, const Call& call) {
  const auto end = call.node.range().end;
  const std::size_t line_start = file.text.rfind('\n', end - 1) + 1;
  return concat(
      {std::to_string(file.lines.line_of(end - 1)), ":", std::to_string(end - line_start)});
}

}  // namespace

std::vector<ObservedCall> observed_calls(const PythonFile& file) {
  std::vector<ObservedCall> found;
  for (const Diagnostic& finding : file.project.options.run_findings) {
    if (!is_for_this_rule(file, finding)) continue;
    const auto call = std::ranges::find_if(file.calls, [&](const Call& each) {
      return end_of_call(file, each) == finding.field("call_end");
    });
    if (call != file.calls.end()) found.push_back({&*call, finding.field("api")});
  }
  return found;
}

void port_observed_functions(PythonFile& file) {
  for (const auto& [call, api] : observed_calls(file)) {
    if (file.is_ported(call->function)) continue;
    file.report(call->function, {.api = std::string(api),
                                 .replacement = "npu_compat.get_function",
                                 .fix = pass_to("npu_compat.get_function", call->function)});
  }
}

bool imports_npu_compat(const PythonFile& file) {
  return std::ranges::any_of(file.names.imports(),
                             [](const Import& import) { return import.local == "npu_compat"; });
}

Report importing_npu_compat(std::string_view api) {
  return {.api = std::string(api), .replacement = "import npu_compat", .verdict = Verdict::adapted};
}

std::vector<Node> observed_places(const PythonFile& file) {
  std::set<int> lines;
  for (const Diagnostic& finding : file.project.options.run_findings) {
    if (is_for_this_rule(file, finding)) lines.insert(finding.location.line);
  }
  std::vector<Node> places;
  if (lines.empty()) return places;
  for (const Node node : file.tree.root().walk()) {
    if (node.is("identifier") && lines.erase(file.lines.line_of(node.range().begin)) > 0) {
      places.push_back(node);
    }
  }
  return places;
}

bool has_fix(const PythonFile& file, std::string_view name, std::string_view rule) {
  const Options& options = file.project.options;
  return options.fixes.contains(name) ||
         std::ranges::any_of(options.run_findings,
                             [&](const Diagnostic& finding) { return finding.rule == rule; });
}

void import_for_observed_fix(PythonFile& file, std::string_view api) {
  const auto is_adapted = [](const Match& match) {
    return !match.fix.empty() || match.replacement == "import npu_compat";
  };
  if (file.project.options.run_findings.empty() || std::ranges::any_of(file.matches, is_adapted) ||
      imports_npu_compat(file))
    return;
  for (const Node place : observed_places(file)) file.report(place, importing_npu_compat(api));
}

}  // namespace npuport::scan
