// The types that the generator shares with the parser of its inputs.
#pragma once

#include "aclnn_doc/definition.h"
#include "aclnn_doc/error.h"
#include "aclnn_doc/kind.h"
#include "aclnn_doc/limits.h"
#include "aclnn_doc/parsed.h"

namespace npuport::opgen {

using aclnn_doc::Definition;
using aclnn_doc::InputError;
using aclnn_doc::Kind;
using aclnn_doc::kind_named;
using aclnn_doc::Limits;
using aclnn_doc::name_of;
using aclnn_doc::Parsed;
using aclnn_doc::Place;
using aclnn_doc::Port;

}  // namespace npuport::opgen
