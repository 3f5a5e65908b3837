#pragma once

#include <string_view>
#include <vector>

#include "scan/python/python_file.h"

// What a run found for the running rule, where reading the code could not.

namespace npuport::scan {

/// A call that used CUDA in the reference, and still did in the port.
struct ObservedCall {
  const Call* call;
  std::string_view api;
};

std::vector<ObservedCall> observed_calls(const PythonFile& file);

/// Reports each of them, with the function that it calls passed through npu_compat.
void port_observed_functions(PythonFile& file);

bool imports_npu_compat(const PythonFile& file);

/// For a place that a run-time fix deals with: it is not edited, and its file gets the import.
Report importing_npu_compat(std::string_view api);

/// The first name on each line at which a run made a finding of this rule.
std::vector<Node> observed_places(const PythonFile& file);

/// Whether the port has the run-time fix `name`, or gets it for a run's finding of `rule`.
bool has_fix(const PythonFile& file, std::string_view name, std::string_view rule);

/// A run-time fix is turned on by importing npu_compat, so a file that needs one gets the import.
void import_for_observed_fix(PythonFile& file, std::string_view api);

}  // namespace npuport::scan
