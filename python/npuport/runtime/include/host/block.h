// Runs a block's threads on one core of the host. Written by npuport.
//
// Threads run one after another in a plain loop. Only when one must wait, at a barrier or for its
// warp, does it keep the stack that it is on, while the loop goes on with a new one. When every
// thread has ended or waits, those that wait for the same thing go on together.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "types.h"

/// The scheduler's own memory is not the kernel's, so its accesses are not checked.
#define NPU_UNCHECKED __attribute__((no_sanitize("kernel-address", "bounds")))

// Hidden, or all extensions in a process would share one scheduler.
#pragma GCC visibility push(hidden)

inline thread_local uint3 threadIdx, blockIdx;
inline thread_local dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace npu_port::host {

struct Place {
  const char* file;
  int line;

  static constexpr Place here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
  bool operator==(Place other) const {
    return line == other.line && (file == other.file || !std::strcmp(file, other.file));
  }
  std::string text() const { return file + (":" + std::to_string(line)); }
};

/// What a kernel did wrong.
struct Fault {
  const char* rule = nullptr;
  std::string message;
  Place place{};
};

/// What the threads of a warp brought to one call.
struct Exchange {
  unsigned mask;
  uint64_t values[warpSize];
};

/// Whether a kernel's own code is running on this core.
inline thread_local bool in_kernel = false;

class Block {
 public:
  static constexpr size_t stack_size = 64 * 1024;

  static Block& current() {
    static thread_local Block block;
    return block;
  }

  /// Runs all threads of the block in `blockIdx`, and gives what went wrong.
  template <class Kernel>
  NPU_UNCHECKED const Fault& run(const Kernel& kernel) {
    fault_.rule = nullptr;
    kernel_ = &kernel;
    loop_ = [](Block& block)
                NPU_UNCHECKED { block.start_threads(*static_cast<const Kernel*>(block.kernel_)); };
    count_ = blockDim.x * blockDim.y * blockDim.z;
    next_ = used_ = 0;
    running_ = &own_;
    if (__builtin_setjmp(escape_) == 0) {
      loop_(*this);
      if (used_ > 0 || !waiting_.empty()) pass_on();
    } else {
      waiting_.clear();
      ready_.clear();
      fibers_.clear();
    }
    return fault_;
  }

  /// Ends the block.
  [[noreturn]] __attribute__((noinline)) void fail(const char* rule, const std::string& what,
                                                   Place place = {}) {
    in_kernel = false;
    fault_ = {rule, "in block " + text_of(blockIdx) + ", " + what, place};
    __builtin_longjmp(escape_, 1);
  }

  static std::string thread_text() { return "thread " + text_of(threadIdx); }
  NPU_UNCHECKED static unsigned thread() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }

  NPU_UNCHECKED static void wait_for_block(Place place) {
    in_kernel = false;
    current().wait(place, false, 0);
    in_kernel = true;
  }

  NPU_UNCHECKED static Exchange wait_for_warp(Place place, uint64_t value) {
    in_kernel = false;
    Block& block = current();
    block.wait(place, true, value);
    const Exchange exchange = block.exchanges_[thread() / warpSize];
    in_kernel = true;
    return exchange;
  }

  /// The stack of the running thread, if that is not the core's own.
  const char* stack() const { return running_->stack.get(); }

 private:
  struct Fiber {
    void* registers[5];
    std::unique_ptr<char[]> stack;
    bool has_started = false;
  };

  struct Waiter {
    Fiber* fiber;
    unsigned thread;
    Place place;
    bool for_warp;
    uint64_t value;
  };

  static std::string text_of(uint3 index) {
    return "(" + std::to_string(index.x) + ", " + std::to_string(index.y) + ", " +
           std::to_string(index.z) + ")";
  }

  /// Once a thread has waited, all the later ones have been started by another loop.
  template <class Kernel>
  NPU_UNCHECKED void start_threads(const Kernel kernel) {
    const dim3 size = blockDim;
    const unsigned first = next_;
    unsigned x = first % size.x, y = first / size.x % size.y, z = first / size.x / size.y;
    in_kernel = true;
    for (; z < size.z && next_ == first; ++z, y = 0) {
      for (; y < size.y && next_ == first; ++y, x = 0) {
        threadIdx = {x, y, z};
        for (; x < size.x && next_ == first; ++x) {
          threadIdx.x = x;
          kernel();
        }
      }
    }
    in_kernel = false;
    next_ = count_;
  }

  __attribute__((noinline)) void wait(Place place, bool for_warp, uint64_t value) {
    const uint3 own = threadIdx;
    next_ = std::max(next_, thread() + 1);
    waiting_.push_back({running_, thread(), place, for_warp, value});
    pass_on();
    threadIdx = own;
  }

  /// Runs what can run, and returns when it is this stack's turn again.
  __attribute__((noinline)) void pass_on() {
    Fiber* const from = running_;
    if (next_ < count_) {
      running_ = &spare_fiber();
    } else {
      if (ready_.empty()) release();
      running_ = ready_.empty() ? &own_ : ready_.front();
      if (!ready_.empty()) ready_.pop_front();
    }
    if (running_ != from) switch_from(*from);
  }

  /// swapcontext would make a system call each time, so a context serves only to start a stack.
  __attribute__((noinline)) void switch_from(Fiber& from) {
    from.has_started = true;
    if (__builtin_setjmp(from.registers) == 0) resume(*running_);
  }

  [[noreturn]] __attribute__((noinline)) static void resume(Fiber& fiber) {
    if (fiber.has_started) __builtin_longjmp(fiber.registers, 1);
    static thread_local ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack.get(), 0, stack_size};
    makecontext(
        &context,
        [] {
          for (Block& block = current();; block.pass_on()) block.loop_(block);
        },
        0);
    setcontext(&context);
    std::abort();
  }

  Fiber& spare_fiber() {
    if (used_ == fibers_.size()) fibers_.emplace_back().stack.reset(new char[stack_size]);
    return fibers_[used_++];
  }

  void release() {
    if (waiting_.empty() || release_warps()) return;
    const Place place = waiting_[0].place;
    for (const Waiter& other : waiting_) {
      if (other.place == place) continue;
      fail("divergent-barrier",
           "some threads wait at this barrier and others at " + other.place.text(), place);
    }
    if (waiting_.size() < count_) {
      fail("divergent-barrier",
           "only " + std::to_string(waiting_.size()) + " of " + std::to_string(count_) +
               " threads reach this barrier; the others have returned",
           place);
    }
    // Thread 0 goes last. Many kernels read a reduction's result from its place, which it then
    // overwrites with no barrier between, and on a GPU the reads come first.
    ready_.resize(count_);
    for (const Waiter& waiter : waiting_) ready_[count_ - 1 - waiter.thread] = waiter.fiber;
    waiting_.clear();
  }

  /// Of the calls that a warp's threads wait at, the first in the source goes first.
  bool release_warps() {
    const Place* first[sizeof exchanges_ / sizeof(Exchange)] = {};
    for (const Waiter& waiter : waiting_) {
      const Place*& known = first[waiter.thread / warpSize];
      if (waiter.for_warp && (!known || waiter.place.line < known->line)) known = &waiter.place;
    }
    for (Exchange& exchange : exchanges_) exchange.mask = 0;
    for (Waiter& waiter : waiting_) {
      if (!waiter.for_warp || !(waiter.place == *first[waiter.thread / warpSize])) continue;
      Exchange& exchange = exchanges_[waiter.thread / warpSize];
      exchange.mask |= 1U << waiter.thread % warpSize;
      exchange.values[waiter.thread % warpSize] = waiter.value;
      ready_.push_back(std::exchange(waiter.fiber, nullptr));
    }
    const auto is_released = [](const Waiter& waiter) { return waiter.fiber == nullptr; };
    waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), is_released), waiting_.end());
    return !ready_.empty();
  }

  const void* kernel_ = nullptr;
  void (*loop_)(Block&) = nullptr;
  unsigned count_ = 0;
  unsigned next_ = 0;  ///< The first thread that no loop has reached.
  Fiber own_;
  std::deque<Fiber> fibers_;
  size_t used_ = 0;
  Fiber* running_ = &own_;
  std::vector<Waiter> waiting_;
  std::deque<Fiber*> ready_;
  Exchange exchanges_[1024 / warpSize];
  void* escape_[5];
  Fault fault_;
};

/// The memory of npu_port::dynamic_ubuf.
alignas(256) inline thread_local char dynamic_shared[216 * 1024];

}  // namespace npu_port::host

#pragma GCC visibility pop
