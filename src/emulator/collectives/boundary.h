// What HCCL's C entry points share.
#pragma once

#include "emulator/collectives/communicator.h"
#include "emulator/runtime/boundary.h"

namespace npuport::collectives {

/// Runs the body of an entry point. What it throws becomes a code, and aclGetRecentErrMsg's text.
template <class Body>
Result answer(Body&& body) noexcept {
  switch (runtime::guarded(std::forward<Body>(body))) {
    case runtime::Status::ok:
      return Result::ok;
    case runtime::Status::invalid_argument:
    case runtime::Status::invalid_handle:
      return Result::bad_argument;
    case runtime::Status::not_supported:
      return Result::not_supported;
    default:
      return Result::internal;
  }
}

inline std::shared_ptr<Communicator> find_communicator(void* handle) {
  return runtime::handles<Communicator>().get(handle);
}

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw runtime::Error(runtime::Status::invalid_argument, otherwise);
}

}  // namespace npuport::collectives
