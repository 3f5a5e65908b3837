#include <new>
#include <utility>

#include "emulator/runtime/acl.h"

namespace npuport::runtime {
namespace {

// A plain array, because torch_npu still calls us after a thread's objects have been destroyed.
thread_local char recent_error[4096];
thread_local Status last_failure = Status::ok;

Status remember(Status status, std::string_view message) {
  recent_error[message.copy(recent_error, sizeof recent_error - 1)] = '\0';
  return last_failure = status;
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

/// For aclrtGetLastError, which only ported code gets: torch_npu takes what it gives for fatal.
NPUPORT_CANN_API Status npuport_last_failure(bool forget) {
  return forget ? std::exchange(last_failure, Status::ok) : last_failure;
}

const char* aclGetRecentErrMsg() { return recent_error; }

}  // namespace npuport::runtime
