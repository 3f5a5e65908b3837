// What a ported file includes in the place of torch's CUDA headers. Written by npuport.
#pragma once

#include <ATen/ATen.h>

#include <array>

#include "npu_runtime.h"

#if defined(NPU_PORT_CUDA)
#include "cuda/torch.h"
#define NPU_DISPATCH_KEY CUDA
#define NPU_DISPATCH_KEY_AUTOGRAD AutogradCUDA
#elif defined(NPU_PORT_CPU)
#include "host/torch.h"
#define NPU_DISPATCH_KEY CPU
#define NPU_DISPATCH_KEY_AUTOGRAD AutogradCPU
#else
#include <torch_npu/csrc/core/npu/NPUEvent.h>
#define NPU_DISPATCH_KEY PrivateUse1
#define NPU_DISPATCH_KEY_AUTOGRAD AutogradPrivateUse1
// torch_npu may still hold operators in a queue of its own.
#undef NPU_SYNC_DEVICE
#define NPU_SYNC_DEVICE() c10_npu::device_synchronize()
#endif

#ifdef NPU_PORT_EMULATOR
#include "host/tensor_bounds.h"
#endif

#define NPU_TORCH_CHECK(...)                                                \
  do {                                                                      \
    const aclError npu_error = (__VA_ARGS__);                               \
    TORCH_CHECK(npu_error == ACL_SUCCESS, npu_port::error_text(npu_error)); \
  } while (false)
#define NPU_TORCH_CHECK_LAUNCH() NPU_TORCH_CHECK(aclrtGetLastError(ACL_RT_THREAD_LEVEL))

// ATen's dispatch macros, with double on CUDA only. They also take `tensor.type()`, as ATen's did.
#ifdef NPU_PORT_CUDA
#define NPU_CASE_FLOATING AT_DISPATCH_CASE_FLOATING_TYPES
#else
#define NPU_CASE_FLOATING(...) AT_DISPATCH_CASE(at::kFloat, __VA_ARGS__)
#endif
#define NPU_CASE_ALL(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) NPU_CASE_FLOATING(__VA_ARGS__)
#define NPU_SWITCH(type, name, ...) \
  AT_DISPATCH_SWITCH(npu_port::scalar_type(type), name, __VA_ARGS__)

#define NPU_DISPATCH_FLOATING_TYPES(type, name, ...) \
  NPU_SWITCH(type, name, NPU_CASE_FLOATING(__VA_ARGS__))
#define NPU_DISPATCH_FLOATING_TYPES_AND(a, type, name, ...) \
  NPU_SWITCH(type, name, NPU_CASE_FLOATING(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define NPU_DISPATCH_FLOATING_TYPES_AND2(a, b, type, name, ...)              \
  NPU_SWITCH(type, name,                                                     \
             NPU_CASE_FLOATING(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                 AT_DISPATCH_CASE(b, __VA_ARGS__))
#define NPU_DISPATCH_FLOATING_TYPES_AND_HALF(...) \
  NPU_DISPATCH_FLOATING_TYPES_AND(at::kHalf, __VA_ARGS__)
#define NPU_DISPATCH_ALL_TYPES(type, name, ...) NPU_SWITCH(type, name, NPU_CASE_ALL(__VA_ARGS__))
#define NPU_DISPATCH_ALL_TYPES_AND(a, type, name, ...) \
  NPU_SWITCH(type, name, NPU_CASE_ALL(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define NPU_DISPATCH_ALL_TYPES_AND2(a, b, type, name, ...)              \
  NPU_SWITCH(type, name,                                                \
             NPU_CASE_ALL(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__) \
                 AT_DISPATCH_CASE(b, __VA_ARGS__))

namespace npu_port {

constexpr c10::DeviceType device_type = c10::DeviceType::NPU_DISPATCH_KEY;

inline bool on_device(c10::Device device) { return device.type() == device_type; }
inline bool on_device(const at::TensorBase& tensor) { return on_device(tensor.device()); }

inline at::ScalarType scalar_type(at::ScalarType type) { return type; }
inline at::ScalarType scalar_type(const at::DeprecatedTypeProperties& type) {
  return type.scalarType();
}

inline DeviceProperties* current_properties() {
#ifdef NPU_PORT_CUDA
  return at::cuda::getCurrentDeviceProperties();
#else
  static thread_local DeviceProperties properties;
  NPU_TORCH_CHECK(device_properties(&properties, c10_npu::current_device()));
  return &properties;
#endif
}

/// A packed accessor, put together again inside a kernel.
template <class T, int rank, class Index>
struct Accessor {
  T* first;
  Index sizes[rank];
  Index strides[rank];

  __aicore__ T* data() const { return first; }
  __aicore__ Index size(Index axis) const { return sizes[axis]; }
  __aicore__ Index stride(Index axis) const { return strides[axis]; }

  __aicore__ decltype(auto) operator[](Index index) const {
    if constexpr (rank == 1) {
      return first[index * strides[0]];
    } else {
      Accessor<T, rank - 1, Index> inner{first + index * strides[0], {}, {}};
      for (int axis = 1; axis < rank; ++axis) {
        inner.sizes[axis - 1] = sizes[axis];
        inner.strides[axis - 1] = strides[axis];
      }
      return inner;
    }
  }
};

template <class T, size_t rank, template <class> class Traits, class Index>
struct Parts<at::GenericPackedTensorAccessor<T, rank, Traits, Index>> {
  static auto of(at::GenericPackedTensorAccessor<T, rank, Traits, Index> accessor) {
    std::array<Index, 2 * rank> numbers{};
    for (size_t axis = 0; axis < rank; ++axis) {
      numbers[axis] = accessor.size(axis);
      numbers[rank + axis] = accessor.stride(axis);
    }
    return std::tuple_cat(std::make_tuple(accessor.data()), numbers);
  }
};

}  // namespace npu_port
