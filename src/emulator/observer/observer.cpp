// The emulator's eyes in a Python process. CANN's interface shows neither the user's line nor
// what torch_npu decides by itself, so this library watches torch, and tells the runtime.
// python/npuport/emulator/attach.py loads it, after torch and before torch_npu.
#include "emulator/runtime/observer.h"

#include <c10/core/AllocatorConfig.h>

#include "emulator/observer/forward_lines.h"
#include "emulator/observer/operators.h"
#include "emulator/observer/tracing.h"
#include "emulator/observer/warnings.h"
#include "emulator/runtime/runtime.h"
#include "emulator/runtime/stand_ins.h"

namespace npuport::observer {
namespace {

/// A CUDA build of torch has registered these allocator options, and torch_npu aborts the process
/// when it registers them again.
void release_allocator_options() {
  auto& keys = c10::CachingAllocator::AcceleratorAllocatorConfig::getMutableKeys();
  keys.erase("per_process_memory_fraction");
  keys.erase("pinned_reserve_segment_size_mb");
}

runtime::Place locate() {
  const Line line = blamed_line();
  return {line.file != nullptr ? *line.file : "", line.number};
}

}  // namespace

/// `library_folders` ends with a null.
NPUPORT_CANN_API void npuport_observe(const char* const* library_folders) {
  std::vector<std::string> folders;
  for (; *library_folders != nullptr; ++library_folders) folders.emplace_back(*library_folders);
  set_library_folders(std::move(folders));
  release_allocator_options();
  drop_idle_warnings();
  runtime::set_locator(locate);
  watch_operators();
  if (runtime::estimating()) start_tracing();
}

NPUPORT_CANN_API void npuport_forget_findings() { runtime::forget_findings(); }

}  // namespace npuport::observer
