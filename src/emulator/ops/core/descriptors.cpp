#include "emulator/ops/core/descriptors.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <c10/util/strides.h>

#include <algorithm>

#include "emulator/ops/core/handles.h"
#include "emulator/runtime/runtime.h"

namespace npuport::ops {

using runtime::Error;
using runtime::Status;

std::byte* TensorDescriptor::data() const {
  return static_cast<std::byte*>(storage) + offset * bits(dtype) / 8;
}

size_t TensorDescriptor::extent() const {
  return (at::detail::computeStorageNbytes(sizes, strides, bits(dtype)) + 7) / 8;
}

at::Tensor TensorDescriptor::view() const {
  c10::Storage memory(c10::Storage::use_byte_size_t(), extent(), c10::DataPtr(data(), c10::kCPU));
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(memory), c10::DispatchKeySet(c10::DispatchKey::CPU),
      c10::scalarTypeToTypeMeta(scalar_type(dtype)));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(at::IntArrayRef(sizes),
                                                      at::IntArrayRef(strides));
  return tensor;
}

namespace {

template <class Container, class Element>
Container copy_of(const Element* values, uint64_t count) {
  if (values == nullptr && count > 0)
    throw Error(Status::operator_null_argument, "an array is null");
  return Container(values, values + count);
}

/// A constructor of the C interface gives null when it fails.
template <class Make>
void* create(const Make& make) {
  void* handle = nullptr;
  runtime::guarded([&] { handle = Handles<decltype(make())>::add(make()); });
  return handle;
}

/// torch_npu destroys the null handles of absent arguments too.
template <class Object>
Status destroy(const void* handle) {
  return runtime::guarded([&] {
    if (handle != nullptr) Handles<Object>::remove(handle);
  });
}

template <class Element>
Status destroy_list(const void* handle) {
  return runtime::guarded([&] {
    if (handle == nullptr) return;
    const auto list = Handles<HandleList<Element>>::remove(handle);
    for (const void* element : list->handles) destroy<Element>(element);
  });
}

}  // namespace

NPUPORT_CANN_API void* aclCreateTensor(const int64_t* sizes, uint64_t rank, DataType dtype,
                                       const int64_t* strides, int64_t offset, int32_t format,
                                       const int64_t* storage_sizes, uint64_t storage_rank,
                                       void* storage) {
  return create([&] {
    TensorDescriptor tensor{.dtype = dtype,
                            .format = format,
                            .sizes = copy_of<at::DimVector>(sizes, rank),
                            .offset = offset,
                            .storage_sizes = copy_of<at::DimVector>(storage_sizes, storage_rank),
                            .storage = storage};
    tensor.strides =
        strides ? copy_of<at::DimVector>(strides, rank) : c10::contiguous_strides(tensor.sizes);
    const auto negative = [](int64_t value) { return value < 0; };
    if (offset < 0 || std::ranges::any_of(tensor.sizes, negative) ||
        std::ranges::any_of(tensor.strides, negative)) {
      throw Error(Status::operator_invalid_argument, "a size, a stride or an offset is negative");
    }
    return tensor;
  });
}

NPUPORT_CANN_API void* aclCreateScalar(void* value, DataType dtype) {
  return create([&]() -> at::Scalar {
    if (value == nullptr) throw Error(Status::operator_null_argument, "a scalar's value is null");
    // These two are nearly all that come, and need no tensor.
    if (dtype == DataType::float64) return *static_cast<double*>(value);
    if (dtype == DataType::int64) return *static_cast<int64_t*>(value);
    return at::native::_local_scalar_dense_cpu(
        TensorDescriptor{.dtype = dtype, .storage = value}.view());
  });
}

NPUPORT_CANN_API void* aclCreateIntArray(const int64_t* values, uint64_t count) {
  return create([&] { return copy_of<std::vector<int64_t>>(values, count); });
}

NPUPORT_CANN_API void* aclCreateBoolArray(const bool* values, uint64_t count) {
  return create([&] { return copy_of<std::vector<bool>>(values, count); });
}

NPUPORT_CANN_API void* aclCreateTensorList(const void* const* tensors, uint64_t count) {
  return create([&] {
    return HandleList<TensorDescriptor>{copy_of<std::vector<const void*>>(tensors, count)};
  });
}

NPUPORT_CANN_API void* aclCreateScalarList(const void* const* scalars, uint64_t count) {
  return create(
      [&] { return HandleList<at::Scalar>{copy_of<std::vector<const void*>>(scalars, count)}; });
}

NPUPORT_CANN_API Status aclDestroyTensor(const void* tensor) {
  return destroy<TensorDescriptor>(tensor);
}

NPUPORT_CANN_API Status aclDestroyScalar(const void* scalar) { return destroy<at::Scalar>(scalar); }

NPUPORT_CANN_API Status aclDestroyIntArray(const void* array) {
  return destroy<std::vector<int64_t>>(array);
}

NPUPORT_CANN_API Status aclDestroyBoolArray(const void* array) {
  return destroy<std::vector<bool>>(array);
}

NPUPORT_CANN_API Status aclDestroyTensorList(const void* list) {
  return destroy_list<TensorDescriptor>(list);
}

NPUPORT_CANN_API Status aclDestroyScalarList(const void* list) {
  return destroy_list<at::Scalar>(list);
}

/// Tells the shape that an operator such as aclnnNonzero found. The caller uses delete[] on it.
NPUPORT_CANN_API Status aclGetViewShape(const void* tensor, int64_t** sizes, uint64_t* rank) {
  return runtime::guarded([&] {
    const auto found = Handles<TensorDescriptor>::get(tensor);
    if (sizes == nullptr || rank == nullptr) {
      throw Error(Status::operator_null_argument, "aclGetViewShape has nowhere to put the shape");
    }
    *rank = found->sizes.size();
    *sizes = new int64_t[*rank];
    std::ranges::copy(found->sizes, *sizes);
  });
}

}  // namespace npuport::ops
