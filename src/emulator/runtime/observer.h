// What the runtime needs from a library that can see torch and Python (src/emulator/observer).
#pragma once

#include <cstddef>
#include <functional>

#include "emulator/runtime/runtime.h"

#pragma GCC visibility push(default)
namespace npuport::runtime {

/// Sets the function that says which line the calling thread is working for.
void set_locator(Place (*locator)());

/// Says that the program got this device memory with no values in it. See check_written().
/// `still_held` says whether it is still that tensor's, as torch_npu reuses memory unseen by us.
void mark_uninitialised(void* data, size_t size, std::function<bool()> still_held);

/// The name of the calling thread's latest launch, which shows what torch_npu chose for a call.
std::string_view latest_launch();

/// Lets findings that were already recorded be recorded again, as between two tests.
void forget_findings();

}  // namespace npuport::runtime
#pragma GCC visibility pop
