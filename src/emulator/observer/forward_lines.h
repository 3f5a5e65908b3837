// Backward runs on a thread with no Python stack, long after the user's line. So each autograd
// node's line is kept when the node is made.
#pragma once

#include <cstdint>

#include "emulator/observer/python_stack.h"

namespace npuport::observer {

/// The number that this thread's next autograd node will get.
uint64_t next_node_number();

/// Keeps the current line for the nodes that this thread has made, from the numbered one on.
void remember_line_of_nodes(uint64_t first);

/// The line to blame for what this thread is doing: in backward, that of the forward call.
Line blamed_line();

}  // namespace npuport::observer
