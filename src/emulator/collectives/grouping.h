// Calls that are made together: between HcclGroupStart and HcclGroupEnd, or in one batch.
#pragma once

#include "emulator/collectives/transport.h"

namespace npuport::collectives {

/// Takes one end of a transfer from a rank to itself, which only a group can hold. The nth send
/// meets the nth receive when the group ends.
void transfer_to_self(void* stream, bool receives, Bytes bytes);

/// Makes the calls of `body` a group.
void in_group(const std::function<void()>& body);

}  // namespace npuport::collectives
