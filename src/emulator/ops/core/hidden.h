#pragma once

#include <ATen/record_function.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/Exception.h>

namespace npuport::ops {

/// While it lives, this thread's ATen calls go straight to the CPU kernels. To the program they
/// are the device's own work, which no mode, autograd, autocast, profiler or warning may show.
class Hidden {
  struct Silence : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
  };

  Silence silence_;
  c10::WarningUtils::WarningHandlerGuard warnings_{&silence_};
  c10::impl::ForceDispatchKeyGuard keys_{c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
                                         c10::default_excluded_set |
                                             c10::autograd_dispatch_keyset_with_ADInplaceOrView |
                                             c10::python_ks};
  c10::AutoGradMode gradients_{false};
  at::DisableRecordFunctionGuard profilers_;
};

}  // namespace npuport::ops
