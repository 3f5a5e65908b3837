#pragma once

#include <functional>
#include <optional>

#include "scan/python/python_file.h"

// The names of torch that a port takes from npu_compat (data/scan/torch_names.tsv).

namespace npuport::scan {

/// The replacement for a resolved name. A module has one for itself, and not for unlisted members.
std::optional<Replacement> find_replacement(const PythonFile& file, std::string_view name);

/// The replacement for an import, if it has one and so does every use of the import.
std::optional<Replacement> find_replacement(const PythonFile& file, const Import& import);

/// Reports and ports each import and use of a name that the tables give to the running rule.
void port_listed_names(PythonFile& file);
/// The same, leaving the names and places for which `keep` holds.
void port_listed_names_except(PythonFile& file,
                              const std::function<bool(std::string_view, Node)>& keep);

}  // namespace npuport::scan
