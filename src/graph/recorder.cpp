#include "graph/recorder.h"

#include <ATen/record_function.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "graph/signature.h"
#include "graph/trace_builder.h"

namespace npuport::graph {
namespace {

/// What a thread is in the middle of.
thread_local struct {
  bool in_operator = false;
  bool in_backward = false;
  bool in_composite = false;
  int composite = -1;  ///< The outermost that last began.
  Site forward_site;   ///< That of the backward function which last began.
} thread;

/// Sets one of the thread's flags until the end of the call that torch keeps it for.
struct Scope : at::ObserverContext {
  explicit Scope(bool& flag) : flag(flag), before(std::exchange(flag, true)) {}
  ~Scope() override { flag = before; }

  bool& flag;
  bool before;
  std::optional<TraceBuilder::Call> call;
};

c10::DispatchKeySet keys_of(c10::ArrayRef<const c10::IValue> arguments) {
  c10::DispatchKeySet keys;
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor()) keys = keys | argument.toTensor().key_set();
    if (argument.isTensorList()) {
      for (const c10::IValue& item : argument.toListRef()) keys = keys | item.toTensor().key_set();
    }
  }
  return keys;
}

at::Tensor shared(c10::TensorImpl* tensor) {
  return at::Tensor(
      c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(tensor));
}

}  // namespace

class Recorder::Observer {
 public:
  explicit Observer(std::function<Site()> locate) : locate_(std::move(locate)) {
    Observer* none = nullptr;
    if (!active.compare_exchange_strong(none, this)) {
      throw std::runtime_error("another graph is being recorded in this process");
    }
    handle_ = at::addThreadLocalCallback(
        at::RecordFunctionCallback(on_start, on_end)
            .needsInputs(true)
            .needsOutputs(true)
            .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
  }

  ~Observer() {
    at::removeCallback(handle_);
    active = nullptr;
  }

  TraceBuilder builder;
  std::exception_ptr failure;

 private:
  static std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& function) {
    Observer* self = active;
    if (self == nullptr || thread.in_operator) return nullptr;
    try {
      return self->start(function);
    } catch (...) {
      self->failure = std::current_exception();
      return nullptr;
    }
  }

  static void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
    Observer* self = active;
    auto* scope = static_cast<Scope*>(context);
    if (self == nullptr || scope == nullptr || !scope->call || std::uncaught_exceptions()) return;
    const std::scoped_lock lock(self->mutex_);
    try {
      self->builder.end(std::move(*scope->call), function.outputs());
    } catch (...) {
      self->failure = std::current_exception();
    }
  }

  std::unique_ptr<Scope> start(const at::RecordFunction& function) {
    // The engine adds gradients up around a backward function, inside this wider event.
    if (std::string_view(function.name()).starts_with("autograd::engine::evaluate_function")) {
      return std::make_unique<Scope>(thread.in_backward);
    }
    // Before the lock, as it may wait for the GIL.
    const Site site = thread.in_backward ? thread.forward_site : locate_();
    const std::scoped_lock lock(mutex_);

    if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) {
      const auto forward = sites_by_sequence_.find(function.seqNr());
      if (forward != sites_by_sequence_.end()) thread.forward_site = forward->second;
      return nullptr;
    }
    // Calls share a sequence number until one of them makes a backward function: the last one.
    if (function.seqNr() >= 0) sites_by_sequence_[function.seqNr()] = site;

    const Signature* signature = signature_of(function);
    if (signature == nullptr) return nullptr;
    if (signature->delegates(keys_of(function.inputs()))) {
      if (thread.in_composite || signature->views_or_copies) return nullptr;
      thread.composite = builder.composite(*signature, function.inputs());
      return std::make_unique<Scope>(thread.in_composite);
    }
    auto scope = std::make_unique<Scope>(thread.in_operator);
    if (!signature->reshapes_in_place) {
      scope->call = builder.begin(*signature, function.inputs());
      scope->call->record.site = site;
      scope->call->record.backward = thread.in_backward;
      scope->call->record.composite = thread.in_composite ? thread.composite : -1;
    }
    return scope;
  }

  /// Null for an event that is no operator.
  const Signature* signature_of(const at::RecordFunction& function) {
    // An operator's name lives in its schema, so the address tells overloads apart.
    auto found = signatures_.find(function.name());
    if (found == signatures_.end()) {
      const auto name = function.operator_name();
      if (!name) return nullptr;
      found = signatures_.emplace(function.name(), Signature(*name)).first;
    }
    return &found->second;
  }

  /// RecordFunction's callbacks are plain functions, with no state of their own.
  static inline std::atomic<Observer*> active;

  std::function<Site()> locate_;
  at::CallbackHandle handle_;
  std::mutex mutex_;  ///< Backward runs on a thread for each device.
  std::unordered_map<const char*, Signature> signatures_;
  std::unordered_map<int64_t, Site> sites_by_sequence_;
};

Recorder::Recorder(std::function<Site()> locate)
    : observer_(std::make_unique<Observer>(std::move(locate))) {}

Recorder::~Recorder() = default;

void Recorder::source(c10::TensorImpl* tensor, const std::string& kind, const std::string& name,
                      Site site) {
  observer_->builder.source(shared(tensor), kind, name, site);
}

void Recorder::sink(c10::TensorImpl* tensor, const std::string& name) {
  observer_->builder.sink(shared(tensor), name);
}

Trace Recorder::finish() {
  const auto observer = std::move(observer_);
  if (observer->failure) std::rethrow_exception(observer->failure);
  return std::move(observer->builder).finish();
}

}  // namespace npuport::graph
