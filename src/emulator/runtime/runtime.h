// What libascendcl offers the emulator's other libraries. Link the target `ascendcl`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

/// Marks a function of CANN's C interface. Everything else in our libraries is hidden.
#define NPUPORT_CANN_API extern "C" __attribute__((visibility("default")))

namespace npuport::chips {
struct Chip;
}

#pragma GCC visibility push(default)
namespace npuport::runtime {

// Errors

/// The codes that CANN's C functions return, as torch_npu knows them.
enum class Status : int32_t {
  ok = 0,
  invalid_argument = 107000,
  invalid_device = 107001,
  no_context = 107002,
  invalid_handle = 107017,
  timed_out = 107019,
  unsafe_in_capture = 107027,
  operator_null_argument = 161001,
  operator_invalid_argument = 161002,
  not_supported = 200006,  // Not 207000, which torch_npu only warns of.
  out_of_memory = 207001,
  internal = 500000,
  operator_internal = 561000,
};

/// A failure on its way to the C boundary.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

/// Call in a catch block: keeps the exception's text for aclGetRecentErrMsg and gives its code.
Status current_failure() noexcept;

/// Runs the body of a C entry point, and turns what it throws into a code and an error text.
template <class Body>
Status guarded(Body&& body) noexcept {
  try {
    body();
    return Status::ok;
  } catch (...) {
    return current_failure();
  }
}

// Findings: see findings.h for those of every other rule.

/// A line of the user's program. The file is empty where none is known.
struct Place {
  std::string file;
  int line = 0;
};

/// The line that the calling thread is working for. It takes Python's lock.
Place current_place();

/// Records a gap of ours, which is no fault of the program, and throws Error.
/// `what` names the call or the case: "aclnnFoo", "aclnnFoo with a sparse mask".
[[noreturn]] void not_emulated(std::string_view what);

bool keep_going();

// Devices

/// The chip that every device of this process is.
const chips::Chip& chip();

/// The calling thread's device, numbered as the program sees it. Throws Error if it has none.
int current_device();

/// A device's number on the machine, before ASCEND_RT_VISIBLE_DEVICES renumbers it.
int physical_device(int device);

// Memory. Device memory is host memory, so a device pointer can be read and written in place.

struct Allocation {
  std::byte* base;
  size_t size;
  int device;
};

/// The device allocation that holds `address`; nothing for host memory and for freed memory.
std::optional<Allocation> find_allocation(const void* address);

/// Says that `reader` is about to use these elements' values, and reports any that were never
/// written. Strides count elements. It costs one look-up unless the memory came from torch.empty.
void check_written(std::string_view reader, const void* data, size_t element_size,
                   std::span<const int64_t> sizes, std::span<const int64_t> strides);

// Streams. A stream is the handle that the caller passed; null is the device's default stream.

/// Counts a launch of `name`, and runs `work` now. What it throws reaches the caller. But `work`
/// must own its arguments and bear being called again: behind pending work that is not ready it
/// becomes pending too, and a stream under capture keeps it and runs it at each replay.
void launch(void* stream, std::string_view name, std::function<void()> work);

/// Work that goes on in the background, such as a collective.
class Pending {
 public:
  virtual ~Pending() = default;
  /// Whether finish() would return at once. Any thread may ask, even while another finishes.
  virtual bool ready() = 0;
  /// Blocks until the results are in memory, or throws. It is called once.
  virtual void finish() = 0;
};

/// Begins work, and must not block. The work must call `await_inputs`, on any thread, before it
/// touches memory: that runs the stream's earlier launches, if they are still pending.
using Starter = std::function<std::shared_ptr<Pending>(const std::function<void()>& await_inputs)>;

/// As launch(), for work that goes on in the background. It does not wait for other such work.
/// All of it is finished, in order, when the stream is synchronised, or when an event recorded
/// after it is waited for or found ready.
void launch_async(void* stream, std::string_view name, Starter start);

/// Finishes all that is pending on the stream.
void finish_pending(void* stream);

/// The device that the stream belongs to.
int device_of(void* stream);

}  // namespace npuport::runtime
#pragma GCC visibility pop
