// Launching a kernel. Written by npuport.
//
//   NPU_LAUNCH(kernel, (grid, block, bytes, stream), a, b)   is   kernel<<<grid, block, bytes,
//   stream>>>(a, b)
//
// An Ascend C SIMT kernel takes only numbers and pointers, so a struct goes field by field. Its
// grid has at most 65,535 blocks, so a larger one is launched in parts: the parameters NPU_GRID say
// which part this is, and NPU_BLOCK gives the kernel the blockIdx and gridDim of the whole.
//
// A chip with no SIMT mode runs the kernel's NPU_TRITON or NPU_SLOT instead (routed/launch.h).
#pragma once

#include <algorithm>
#include <cassert>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#define NPU_GRID uint64_t npu_first, unsigned npu_x, unsigned npu_y, unsigned npu_z

// On a chip with no SIMT mode a kernel starts with one of these two (routed/launch.h): its
// translation with the arguments of that, or a place for a version in torch.
#ifdef NPU_PORT_ROUTED
#define NPU_TRITON(...)        \
  if (npu_port::routed::asked) \
  return npu_port::routed::answer_triton(__FILE__, __LINE__, __VA_ARGS__)
#define NPU_SLOT(source)       \
  if (npu_port::routed::asked) \
  return void(*npu_port::routed::asked = {source, "null", __FILE__, __LINE__})
#define NPU_HAS_ROUTE                                  \
  if (std::exchange(npu_port::routed::asked, nullptr)) \
  throw std::runtime_error("this kernel was ported for the 950; review the project for this chip")
#else
#define NPU_TRITON(...) static_assert(true)
#define NPU_SLOT(source) static_assert(true)
#define NPU_HAS_ROUTE static_assert(true)
#endif

#define NPU_BLOCK                                                                            \
  NPU_HAS_ROUTE;                                                                             \
  const uint3 npu_block = npu_port::block_of(make_uint3(blockIdx.x, blockIdx.y, blockIdx.z), \
                                             npu_first, npu_x, npu_y, npu_z);                \
  [[maybe_unused]] const uint3 blockIdx = npu_block;                                         \
  [[maybe_unused]] const dim3 gridDim(npu_x, npu_y, npu_z)

/// In the place of NPU_BLOCK, in a kernel whose helpers would see the blockIdx of a part.
#define NPU_WHOLE_GRID                      \
  NPU_HAS_ROUTE;                            \
  NPU_REQUIRE(npu_first == npu_port::whole, \
              "its grid has more than 65,535 blocks, and cannot be split")

/// In a struct that a kernel takes: its fields, in order.
#define NPU_FIELDS(...)                                            \
  auto npu_fields() const { return std::make_tuple(__VA_ARGS__); } \
  static_assert(true)

#define NPU_LAUNCH(kernel, shape, ...)                                   \
  npu_port::launch({#kernel, __FILE__, __LINE__}, npu_port::Shape shape, \
                   NPU_CALLER(kernel), ##__VA_ARGS__)

/// In the place of `(void*)kernel`, for npu_port::launch_kernel.
#define NPU_KERNEL(...) reinterpret_cast<void*>(&npu_port::launch_from_addresses<&__VA_ARGS__>)

#ifdef NPU_PORT_HOST
#define NPU_CALLER(kernel) [=](auto... npu_values) { kernel(npu_values...); }
#else
#ifdef NPU_PORT_ASCEND
#define NPU_SIZES(sizes) npu_ascend_dim3(sizes.x, sizes.y, sizes.z)
#else
#define NPU_SIZES(sizes) sizes
#endif
#define NPU_CALLER(kernel)                                                                       \
  [=](const npu_port::Shape& npu, auto... npu_values) {                                          \
    kernel<<<NPU_SIZES(npu.grid), NPU_SIZES(npu.block), npu.bytes, npu.stream>>>(npu_values...); \
  }
#define NPU_REQUIRE(condition, reason) assert((condition) && reason)
#endif

namespace npu_port {

constexpr uint64_t whole = ~uint64_t{0};

struct Site {
  const char* kernel;
  const char* file;
  int line;
};

struct Shape {
  Shape(dim3 grid, dim3 block, size_t bytes = 0, aclrtStream stream = nullptr)
      : grid(grid), block(block), bytes(bytes), stream(stream) {}

  dim3 grid;
  dim3 block;
  size_t bytes;
  aclrtStream stream;
};

__aicore__ inline uint3 block_of(uint3 in_part, uint64_t first, unsigned x, unsigned y,
                                 unsigned z) {
  if (first == whole) return in_part;
  const uint64_t number = first + in_part.x;
  if (y == 1 && z == 1) return make_uint3(number, 0, 0);
  return make_uint3(number % x, number / x % y, number / x / y);
}

/// The parts of a value that a kernel takes one by one. A number or a pointer has none.
template <class T, class = void>
struct Parts {};

template <class T>
struct Parts<T, std::void_t<decltype(&T::npu_fields)>> {
  static auto of(const T& value) { return value.npu_fields(); }
};

#define NPU_PARTS(type, ...)                                               \
  template <>                                                              \
  struct Parts<type> {                                                     \
    static auto of(const type& v) { return std::make_tuple(__VA_ARGS__); } \
  };
#define NPU_VECTOR_PARTS(scalar) \
  NPU_PARTS(scalar##2, v.x, v.y) \
  NPU_PARTS(scalar##3, v.x, v.y, v.z) NPU_PARTS(scalar##4, v.x, v.y, v.z, v.w)
NPU_VECTOR_PARTS(int)
NPU_VECTOR_PARTS(uint)
NPU_VECTOR_PARTS(float)
NPU_PARTS(dim3, v.x, v.y, v.z)

template <class T, class = void>
constexpr bool has_parts = false;
template <class T>
constexpr bool has_parts<T, std::void_t<decltype(&Parts<T>::of)>> = true;

template <class T>
auto flatten(T value) {
  if constexpr (has_parts<T>) {
    return std::apply([](auto... parts) { return std::tuple_cat(flatten(parts)...); },
                      Parts<T>::of(value));
  } else {
#ifndef NPU_PORT_CUDA
    static_assert(!std::is_class_v<T> || sizeof(T) <= 2,
                  "An Ascend C SIMT kernel takes no struct. Pass its fields.");
#endif
    return std::make_tuple(value);
  }
}

}  // namespace npu_port

#ifdef NPU_PORT_HOST
#include "host/launch.h"
#endif
#ifdef NPU_PORT_ROUTED
#include "routed/launch.h"
#endif

namespace npu_port {

template <class Caller, class... Values>
void launch_part(const Site& site, const Shape& shape, const Caller& caller, Values... values) {
#ifdef NPU_PORT_HOST
  host::launch(site, shape, [=] { caller(values...); });
#else
  caller(shape, values...);
#endif
}

template <class Caller, class... Arguments>
void launch(const Site& site, Shape shape, const Caller& caller, const Arguments&... arguments) {
  const auto values = std::tuple_cat(flatten(arguments)...);
#ifdef NPU_PORT_ROUTED
  shape.stream = in_order(shape.stream);
  std::apply([&](auto... each) { routed::launch(site, shape, caller, each...); }, values);
#else
  const dim3 grid = shape.grid;
  const auto launch_from = [&](uint64_t first, const Shape& part) {
    std::apply(
        [&](auto... each) {
          launch_part(site, part, caller, first, grid.x, grid.y, grid.z, each...);
        },
        values);
  };
#ifndef NPU_PORT_CUDA
  shape.stream = in_order(shape.stream);
  const uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
  if (blocks > most_blocks) {
    for (uint64_t first = 0; first < blocks; first += most_blocks) {
      const auto count = static_cast<unsigned>(std::min<uint64_t>(most_blocks, blocks - first));
      launch_from(first, Shape(count, shape.block, shape.bytes, shape.stream));
    }
    return;
  }
#endif
  launch_from(whole, shape);
#endif
}

// cudaLaunchKernel, which knows a kernel by its address and its arguments by theirs.

template <class... Pointers>
std::tuple<Pointers...> arguments(Pointers... addresses) {
  return {addresses...};
}

#if !defined(NPU_PORT_CUDA) || defined(__CUDACC__)
template <auto kernel, class... Parameters, size_t... index>
void launch_typed(void (*)(uint64_t, unsigned, unsigned, unsigned, Parameters...), const Site& site,
                  const Shape& shape, void** addresses, std::index_sequence<index...>) {
  launch(site, shape, NPU_CALLER(kernel), *static_cast<Parameters*>(addresses[index])...);
}

template <class... Parameters>
constexpr size_t own_parameters(void (*)(uint64_t, unsigned, unsigned, unsigned, Parameters...)) {
  return sizeof...(Parameters);
}

template <auto kernel>
void launch_from_addresses(const Site& site, const Shape& shape, void** addresses) {
  launch_typed<kernel>(kernel, site, shape, addresses,
                       std::make_index_sequence<own_parameters(kernel)>());
}
#endif

/// `kernel` comes from NPU_KERNEL.
template <class... Pointers>
aclError launch_kernel(const void* kernel, dim3 grid, dim3 block,
                       const std::tuple<Pointers...>& addresses, size_t bytes = 0,
                       aclrtStream stream = nullptr, const char* file = __builtin_FILE(),
                       int line = __builtin_LINE()) {
  auto values =
      std::apply([](auto*... each) { return std::tuple_cat(flatten(*each)...); }, addresses);
  const auto entry =
      reinterpret_cast<void (*)(const Site&, const Shape&, void**)>(const_cast<void*>(kernel));
  std::apply(
      [&](auto&... each) {
        void* flat[] = {&each...};
        entry({"the kernel", file, line}, Shape(grid, block, bytes, stream), flat);
      },
      values);
  return aclrtGetLastError(ACL_RT_THREAD_LEVEL);
}

}  // namespace npu_port
