#pragma once

#include <string_view>

// How devices are spelt, in any language.

namespace npuport::scan {

/// "cuda", or "cuda:" and a number.
bool is_cuda_device(std::string_view text);

/// "nccl", or a list such as "cpu:gloo,cuda:nccl".
bool is_nccl_backend(std::string_view text);

/// Whether a variable, key or option of this name would hold a device.
bool names_a_device(std::string_view name);

/// Whether it would hold a device's number, as `local_rank` and `gpu_id` do.
bool names_a_device_index(std::string_view name);

}  // namespace npuport::scan
