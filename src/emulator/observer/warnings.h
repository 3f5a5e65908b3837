#pragma once

namespace npuport::observer {

/// Drops those of torch_npu's warnings that leave a user nothing to do. It writes them to
/// std::cerr through a handler of its own, where no filter of Python's or torch's reaches.
void drop_idle_warnings();

}  // namespace npuport::observer
