// Under jit_compile torch_npu serves ATen's operators with older code of its own, which drops some
// arguments and mishandles others before CANN sees the call. conditions.tsv lists those calls.
#pragma once

#include <ATen/record_function.h>

namespace npuport::observer {

/// Reports the first condition that this call of an operator on an NPU breaks. It comes before the
/// call, which may not return.
void check_aclop_path(const at::RecordFunction& function);

}  // namespace npuport::observer
