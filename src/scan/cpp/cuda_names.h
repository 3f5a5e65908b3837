// CUDA's names in C++, and their Ascend forms (data/scan/cuda_names.tsv).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chips/table.h"
#include "scan/cpp/tokens.h"
#include "scan/file.h"

namespace npuport::scan {

class CppFile;

/// One use of a name of the table.
struct NameUse {
  Span name;  ///< With its namespaces.
  const chips::Row* row;
};

/// The file's uses of the table's names, by their kind, in order.
using NameUses = std::map<std::string_view, std::vector<NameUse>>;
NameUses find_names(const CppFile& file);

/// The row for a header, named without its brackets, or null.
const chips::Row* find_header(std::string_view header);

/// What to say of a use. It has a fix if the table has a form that these arguments can take.
Report translate(const CppFile& file, const NameUse& use);

/// These tokens as the ported file has them, for a fix to write elsewhere. Nothing if that is not
/// safe.
std::optional<std::string> copy_of(const CppFile& file, Span span);

}  // namespace npuport::scan
