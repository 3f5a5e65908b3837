// Lets a Python-backed operator read its arguments (python/npuport/opgen/device/python_backed.py).
#include <sstream>
#include <string>

#include "emulator/ops/core/descriptors.h"
#include "emulator/ops/core/handles.h"

namespace npuport::ops {
namespace {

void put_json(std::ostream& out, int64_t value) { out << value; }

/// JSON has no infinity, so a real number goes as a string.
void put_json(std::ostream& out, const at::Scalar& value) {
  if (value.isIntegral(/*includeBool=*/true)) return put_json(out, value.toLong());
  out << '"' << std::hexfloat << value.toDouble() << '"';
}

void put_json(std::ostream& out, const TensorDescriptor& tensor) {
  out << R"({"dtype":")" << name(tensor.dtype) << R"(","format":)" << tensor.format
      << R"(,"shape":)" << at::IntArrayRef(tensor.sizes) << R"(,"strides":)"
      << at::IntArrayRef(tensor.strides) << R"(,"address":)"
      << reinterpret_cast<uintptr_t>(tensor.data()) << R"(,"bytes":)" << tensor.extent() << '}';
}

template <class Object>
void put_handle(std::ostream& out, const void* handle) {
  if (handle == nullptr) return void(out << "null");
  put_json(out, *Handles<Object>::get(handle));
}

template <class Items, class Put>
void put_each(std::ostream& out, const Items& items, const Put& put) {
  out << '[';
  for (size_t i = 0; i < items.size(); ++i) put(out << (i > 0 ? "," : ""), items[i]);
  out << ']';
}

template <class Element>
void put_array(std::ostream& out, const void* handle) {
  put_each(out, *Handles<std::vector<Element>>::get(handle),
           [](std::ostream& to, int64_t item) { put_json(to, item); });
}

template <class Element>
void put_list(std::ostream& out, const void* handle) {
  put_each(out, Handles<HandleList<Element>>::get(handle)->handles, put_handle<Element>);
}

}  // namespace

/// JSON for a handle of a C type such as "aclTensor*", good until this thread's next call.
/// Null for a handle of another type.
NPUPORT_CANN_API const char* aclNpuportDescribe(const char* c_type, const void* handle) {
  static const std::unordered_map<std::string, void (*)(std::ostream&, const void*)> writers = {
      {"aclTensor*", put_handle<TensorDescriptor>}, {"aclTensorList*", put_list<TensorDescriptor>},
      {"aclScalar*", put_handle<at::Scalar>},       {"aclScalarList*", put_list<at::Scalar>},
      {"aclIntArray*", put_array<int64_t>},         {"aclBoolArray*", put_array<bool>}};
  thread_local std::string text;
  const runtime::Status status = runtime::guarded([&] {
    std::ostringstream out;
    writers.at(c_type)(out, handle);
    text = out.str();
  });
  return status == runtime::Status::ok ? text.c_str() : nullptr;
}

}  // namespace npuport::ops
