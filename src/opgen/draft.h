// What the API doc and the def say together, before a person decides anything.
#pragma once

#include <string>
#include <vector>

#include "opgen/api_doc.h"
#include "opgen/inputs.h"
#include "opgen/schema.h"

namespace npuport::opgen {

/// Where the def disagrees with the API doc. The call follows the API doc, which is aclnn's
/// interface.
std::vector<std::string> conflicts(const ApiDoc& api_doc, const Prototype& prototype,
                                   const Definition& definition);

/// A schema with the prototype's parameters and the def's defaults. Without a name, it takes the
/// aclnn operator's.
Schema draft_schema(const Prototype& prototype, const Definition* definition,
                    const std::string& name);

}  // namespace npuport::opgen
