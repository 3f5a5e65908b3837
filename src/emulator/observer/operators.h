#pragma once

namespace npuport::observer {

/// Starts watching every torch operator of the process, through the profiler's callbacks.
/// Nothing in torch or torch_npu is replaced.
void watch_operators();

}  // namespace npuport::observer
