// Names and lists, as API docs, defs, schemas and kernels spell them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace npuport::aclnn_doc {

/// The trimmed pieces between commas that lie outside brackets and quotes.
std::vector<std::string_view> split_arguments(std::string_view text);

/// The position of the bracket that closes the one at `open`, or npos.
std::size_t closing_bracket(std::string_view text, std::size_t open);

/// A name less its case, its underscores and the API docs' suffixes. It is the same for "x1Ref" and
/// "x1", and for "gtBoxesOptional" and "gtboxes".
std::string bare_name(std::string_view name);

}  // namespace npuport::aclnn_doc
