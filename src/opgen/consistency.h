// The consistency check: whether the descriptions of one operator agree.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "opgen/api_doc.h"
#include "opgen/document.h"
#include "opgen/schema.h"
#include "opgen/sources.h"

namespace npuport::opgen {

using Findings = std::vector<Diagnostic>;

/// `candidates` are the functions of the schema's C++ name, of which there is at least one.
Findings check_signature(const Schema& schema, bool symbolic,
                         std::span<const CppFunction> candidates);

Findings check_meta(const Schema& schema, const MetaFunction& meta);

/// `entry` is one of derivatives.yaml, and `registered` has every schema by its full name.
Findings check_derivative(const Schema& schema, const Document& entry, const std::string& file,
                          const std::map<std::string, Schema>& registered);

Findings check_call(const AclnnCall& call, const Prototype& prototype);

/// The call that upstream's generator makes of a `gen_opapi` block with an `exec` line.
AclnnCall generated_call(const Schema& schema, const Document& block, const std::string& file);

}  // namespace npuport::opgen
