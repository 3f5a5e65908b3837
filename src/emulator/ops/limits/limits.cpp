#include "emulator/ops/limits/limits.h"

namespace npuport::ops {

void check_limits(const Call& call) {
  constexpr size_t kMaxRank = 8;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    for (const auto& tensor : call.arguments[i].tensors) {
      if (tensor && tensor->sizes.size() > kMaxRank) {
        runtime::refuse(runtime::Status::operator_invalid_argument, "refused-rank",
                        c10::str(call.op->name, " takes at most ", kMaxRank, " dimensions, and ",
                                 call.op->parameter_name(i), " has ", tensor->sizes.size()));
      }
    }
  }
}

}  // namespace npuport::ops
