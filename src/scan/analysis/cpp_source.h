#pragma once

#include "scan/cpp/tokens.h"

// What a C++ source holds, by its tokens. Comments are no part of any answer.

namespace npuport::scan {

/// Whether these tokens stand in a row anywhere.
bool has_sequence(const Tokens& tokens, Words sequence);

/// Whether it has `kernel<<<grid, block>>>`.
bool has_launch(const Tokens& tokens);

/// Whether it includes a header of this name, from whatever folder.
bool includes_header(const Tokens& tokens, std::string_view name);

/// Whether the tokens of `mask` stand for every thread of a warp.
bool is_full_mask(const Tokens& tokens, Span mask);

}  // namespace npuport::scan
