#pragma once

#pragma GCC visibility push(default)
namespace npuport::runtime {

/// Whether jit_compile is on: torch_npu then prefers the aclop operators, and a card compiles one
/// for each new shape.
bool compiles_just_in_time();

}  // namespace npuport::runtime
#pragma GCC visibility pop
