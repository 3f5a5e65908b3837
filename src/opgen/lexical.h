// Names and literals, as generated code spells them.
#pragma once

#include <string>
#include <string_view>

#include "aclnn_doc/lexical.h"
#include "base/text.h"

namespace npuport::opgen {

using aclnn_doc::bare_name;
using aclnn_doc::closing_bracket;
using aclnn_doc::split_arguments;

/// Whether C++ or Python keeps this name for itself.
bool is_keyword(std::string_view name);

/// A string literal that C++ and Python read alike.
std::string quoted_text(std::string_view text);

}  // namespace npuport::opgen
