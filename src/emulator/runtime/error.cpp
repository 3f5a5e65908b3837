#include <new>

#include "emulator/runtime/acl.h"

namespace npuport::runtime {
namespace {

// A plain array, because torch_npu still calls us after a thread's objects have been destroyed.
thread_local char recent_error[4096];

Status remember(Status status, std::string_view message) {
  recent_error[message.copy(recent_error, sizeof recent_error - 1)] = '\0';
  return status;
}

}  // namespace

Status current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return remember(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return remember(Status::out_of_memory, "The host has no memory left for the emulator.");
  } catch (const std::exception& error) {
    return remember(Status::internal, error.what());
  } catch (...) {
    return remember(Status::internal, "The emulator met an exception of unknown type.");
  }
}

const char* aclGetRecentErrMsg() { return recent_error; }

}  // namespace npuport::runtime
