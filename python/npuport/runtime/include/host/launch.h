// Runs a grid on the host's cores. Written by npuport.
#pragma once

#include <atomic>

#ifdef NPU_PORT_EMULATOR
#include "bounds.h"
#endif

#pragma GCC visibility push(hidden)

namespace npu_port::host {

/// A launch, which may be run again if a graph has captured it.
template <class Kernel>
struct Grid {
  Site site;
  Shape shape;
  Kernel kernel;
#ifdef NPU_PORT_EMULATOR
  Tensors tensors;
#endif
  std::string failure{};

  /// Gives the text of the first fault, or null.
  const char* run() {
    const uint64_t threads = uint64_t{shape.block.x} * shape.block.y * shape.block.z;
    if (threads > most_threads)
      return describe({"refused-shape", "a block has at most 1024 threads"});
    if (shape.bytes > most_shared_bytes)
      return describe({"refused-shape", "a block has at most 216 KB of shared memory"});

    const int blocks = threads == 0 ? 0 : shape.grid.x * shape.grid.y * shape.grid.z;
    Fault first;
    std::atomic<bool> has_failed{false};
#pragma omp parallel if (blocks * threads >= 8192)
    {
      gridDim = shape.grid;
      blockDim = shape.block;
      Block& block = Block::current();
#ifdef NPU_PORT_EMULATOR
      const Bounds bounds(tensors, shape.bytes, block);
#endif
#pragma omp for schedule(guided)
      for (int number = 0; number < blocks; ++number) {
        if (has_failed.load(std::memory_order_relaxed)) continue;
        blockIdx = make_uint3(number % gridDim.x, number / gridDim.x % gridDim.y,
                              number / gridDim.x / gridDim.y);
        const Fault& fault = block.run(kernel);
        if (fault.rule && !has_failed.exchange(true)) first = fault;
      }
    }
    return first.rule ? describe(first) : nullptr;
  }

  const char* describe(const Fault& fault) {
    const Place place = fault.place.file ? fault.place : Place{site.file, site.line};
    const std::string message = site.kernel + (": " + fault.message + ".");
#ifdef NPU_PORT_EMULATOR
    npuport_simt_report_v1(place.file, place.line, fault.rule, message.c_str());
#endif
    failure = place.text() + ": " + message;
    return failure.c_str();
  }
};

/// A fault is thrown at once, since few programs ask whether a launch went well.
template <class Kernel>
void launch(const Site& site, const Shape& shape, const Kernel& kernel) {
#ifdef NPU_PORT_EMULATOR
  using Job = Grid<Kernel>;
  aclrtGetLastError(ACL_RT_THREAD_LEVEL);  // An earlier error of torch_npu's is not this launch's.
  const aclError error = npuport_simt_launch_v1(
      shape.stream, site.kernel, new Job{site, shape, kernel, live_tensors()},
      [](void* job) { return static_cast<Job*>(job)->run(); },
      [](void* job) { delete static_cast<Job*>(job); });
  if (error != ACL_SUCCESS) throw std::runtime_error(aclGetRecentErrMsg());
#else
  Grid<Kernel> grid{site, shape, kernel};
  if (const char* failure = grid.run()) throw std::runtime_error(failure);
#endif
}

}  // namespace npu_port::host

#pragma GCC visibility pop
