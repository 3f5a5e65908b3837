// Exports every operator of names.txt, weakly, so that a definition elsewhere takes its place.
// Were a name absent, torch_npu would take its aclop path and blame some other operator.
#include "emulator/runtime/runtime.h"

namespace npuport::ops {
namespace {

[[gnu::noinline]] runtime::Status fail(const char* name) {
  return runtime::guarded([&] { runtime::not_emulated(name); });
}

}  // namespace

#define NOT_EMULATED(name)                                                          \
  NPUPORT_CANN_API __attribute__((weak)) runtime::Status name##GetWorkspaceSize() { \
    return fail(#name);                                                             \
  }                                                                                 \
  NPUPORT_CANN_API __attribute__((weak)) runtime::Status name() { return fail(#name); }

#include "names.inc"

}  // namespace npuport::ops
