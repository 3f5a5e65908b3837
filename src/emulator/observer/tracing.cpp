#include "emulator/observer/tracing.h"

#include <ATen/record_function.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <torch/csrc/autograd/function.h>

#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_map>

#include "base/json.h"
#include "emulator/observer/forward_lines.h"
#include "emulator/runtime/runtime.h"
#include "emulator/runtime/stand_ins.h"
#include "emulator/runtime/trace.h"

namespace npuport::observer {
namespace {

/// The number of the line, the module and the pass that this thread works for. It takes the GIL.
int current_site() {
  using Site = std::tuple<const std::string*, int, const std::string*, bool>;
  static auto& mutex = *new std::mutex;
  static auto& numbers = *new std::map<Site, int>;
  const Line line = blamed_line();
  const bool backward = torch::autograd::get_current_node() != nullptr;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = numbers.try_emplace({line.file, line.number, line.module, backward},
                                                   static_cast<int>(numbers.size()) + 1);
  if (is_new) {
    const auto text = [](const std::string* given) { return json_string(given ? *given : ""); };
    runtime::trace(c10::str(R"(["site",)", std::to_string(entry->second), ",", text(line.file), ",",
                            std::to_string(line.number), ",", text(line.module), ",",
                            backward ? "true" : "false", "]"));
  }
  return entry->second;
}

/// The storages of one device that operators have taken or given. torch_npu's allocator has no
/// hook that torch's headers declare, so its counters say when to look for those that have gone.
class DeviceStorages {
 public:
  explicit DeviceStorages(c10::DeviceIndex device)
      : device_(device), physical_(std::to_string(runtime::physical_device(device))) {}

  [[nodiscard]] bool has(const c10::StorageImpl& storage) const {
    const auto found = by_address_.find(storage.data());
    return found != by_address_.end() && found->second == &storage;
  }

  /// Call drop_freed() first, as the address may have been another's.
  void add(const c10::Storage& storage, int site) {
    if (!by_address_.emplace(storage.data(), storage.unsafeGetStorageImpl()).second) return;
    level_ = -1;  // The level is traced again, now that it can be explained.
    live_.push_back({storage.getWeakStorageImpl(), storage.data()});
    runtime::trace(c10::str(R"(["alloc",)", physical_, ",", address(storage.data()), ",",
                            std::to_string(storage.nbytes()), ",", std::to_string(site), "]"));
  }

  void drop_freed() {
    const int64_t frees = statistics().allocation[0].freed;
    // The newest die first. Frees of what no operator showed make this look at them all.
    int64_t missing = frees >= frees_ ? frees - frees_ : INT64_MAX;
    frees_ = frees;
    for (size_t index = live_.size(); missing > 0 && index-- > 0;) {
      const auto& [weak, data] = live_[index];
      // Locking it could take the GIL. The weak reference keeps the object readable.
      if (!weak.expired() && weak._unsafe_get_target()->data() == data) continue;
      runtime::trace(c10::str(R"(["free",)", physical_, ",", address(data), "]"));
      by_address_.erase(data);
      live_.erase(live_.begin() + static_cast<std::ptrdiff_t>(index));
      --missing;
    }
  }

  /// Traces the most that was allocated since the last call, as far as the allocator shows it.
  void trace_level() {
    const auto allocated = statistics().allocated_bytes[0];
    const int64_t level = allocated.peak != peak_ ? allocated.peak : allocated.current;
    peak_ = allocated.peak;
    if (std::exchange(level_, level) == level) return;
    runtime::trace(c10::str(R"(["level",)", physical_, ",", std::to_string(level), "]"));
  }

 private:
  struct Live {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    const void* data;
  };

  static std::string address(const void* data) {
    return std::to_string(reinterpret_cast<uintptr_t>(data));
  }

  [[nodiscard]] c10::CachingDeviceAllocator::DeviceStats statistics() const {
    return c10::getDeviceAllocator(c10::kPrivateUse1)->getDeviceStats(device_);
  }

  c10::DeviceIndex device_;
  std::string physical_;
  std::vector<Live> live_;
  std::unordered_map<const void*, const c10::StorageImpl*> by_address_;
  int64_t frees_ = 0;
  int64_t peak_ = 0;
  int64_t level_ = 0;
};

using StorageList = c10::SmallVector<const c10::Storage*, 8>;

void collect_storages(const c10::IValue& value, StorageList& storages) {
  if (value.isTensorList()) {
    for (const c10::IValue& item : value.toListRef()) collect_storages(item, storages);
  } else if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (tensor.defined() && tensor.is_privateuseone() && tensor.has_storage() &&
        !tensor.key_set().has(c10::DispatchKey::Python) &&
        tensor.storage().device_type() == c10::kPrivateUse1 && tensor.storage().nbytes() > 0 &&
        !tensor.key_set().has(c10::DispatchKey::Functionalize) &&
        tensor.storage().data() != nullptr) {
      storages.push_back(&tensor.storage());
    }
  }
}

/// Traces the allocations among an operator's inputs or outputs, and what was freed before them.
void trace_memory(c10::ArrayRef<const c10::IValue> values) {
  static auto& mutex = *new std::mutex;
  static auto& devices = *new std::map<c10::DeviceIndex, DeviceStorages>;
  StorageList storages;
  for (const c10::IValue& value : values) collect_storages(value, storages);
  if (storages.empty()) return;
  const c10::DeviceIndex index = storages[0]->device().index();

  std::unique_lock lock(mutex);
  DeviceStorages& device = devices.try_emplace(index, index).first->second;
  device.drop_freed();
  for (const c10::Storage* storage : storages) {
    if (storage->device().index() != index || device.has(*storage->unsafeGetStorageImpl()))
      continue;
    lock.unlock();  // A thread that holds the GIL may be waiting for it.
    const int site = current_site();
    lock.lock();
    device.add(*storage, site);
  }
  device.trace_level();
}

std::unique_ptr<at::ObserverContext> trace_start(const at::RecordFunction& function) {
  const auto inputs = function.inputs();
  if (std::string_view(function.name()) == "aten::copy_" && !inputs.empty() &&
      inputs[0].isTensor()) {
    const at::ScalarType dtype = inputs[0].toTensor().scalar_type();
    runtime::set_copying_indices(c10::isIntegralType(dtype, /*includeBool=*/true) &&
                                 dtype != at::kChar);
  }
  trace_memory(inputs);
  return nullptr;
}

void trace_end(const at::RecordFunction& function, at::ObserverContext* /*context*/) {
  if (std::string_view(function.name()) == "aten::copy_") runtime::set_copying_indices(true);
  trace_memory(
      c10::ArrayRef<const c10::IValue>(function.outputs().data(), function.outputs().size()));
}

}  // namespace

void start_tracing() {
  runtime::set_site_locator(current_site);
  at::addGlobalCallback(at::RecordFunctionCallback(trace_start, trace_end)
                            .scopes({at::RecordScope::FUNCTION})
                            .needsInputs(true)
                            .needsOutputs(true));
}

// For python/npuport/estimate/hooks.py, which holds the GIL.

NPUPORT_CANN_API void npuport_trace(const char* event) { runtime::trace(event); }

/// Names the module whose forward this thread is in. An empty name is none.
NPUPORT_CANN_API void npuport_set_module(const char* name) {
  static auto& names = *new std::set<std::string, std::less<>>;
  set_current_module(*name != '\0' ? &*names.emplace(name).first : nullptr);
}

}  // namespace npuport::observer
