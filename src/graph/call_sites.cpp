#include "graph/call_sites.h"

#include <ranges>

namespace npuport::graph {
namespace {

template <class Object>
CallSites::Reference own(Object* object) {
  return CallSites::Reference(reinterpret_cast<PyObject*>(object));
}

template <class Object>
CallSites::Reference share(Object* object) {
  return own(Py_XNewRef(reinterpret_cast<PyObject*>(object)));
}

PyFrameObject* as_frame(const CallSites::Reference& reference) {
  return reinterpret_cast<PyFrameObject*>(reference.get());
}

struct Gil {
  PyGILState_STATE state = PyGILState_Ensure();
  ~Gil() { PyGILState_Release(state); }
};

}  // namespace

CallSites::CallSites(PyObject* call_code, const std::vector<std::uintptr_t>& modules)
    : call_code_(share(call_code)), base_frame_(share(PyEval_GetFrame())) {
  for (size_t i = 0; i < modules.size(); ++i) module_indices_.emplace(modules[i], i);
}

Site CallSites::current() {
  const Gil gil;
  std::vector<Reference> stack;
  for (Reference frame = share(PyEval_GetFrame()); frame && frame != base_frame_;
       frame = own(PyFrame_GetBack(as_frame(stack.back())))) {
    stack.push_back(std::move(frame));
  }

  Site site;
  size_t depth = 0;
  for (const Reference& reference : stack | std::views::reverse) {
    PyFrameObject* frame = as_frame(reference);
    Reference code = own(PyFrame_GetCode(frame));
    if (code == call_code_) {
      if (const int module = module_called_in(frame, depth++); module >= 0) site.module = module;
      continue;
    }
    const auto [entry, is_new] = frame_indices_.try_emplace(
        {site.stack, code.get(), PyFrame_GetLasti(frame)}, frames_.size());
    if (is_new) {
      frames_.push_back({site.stack, std::move(code), own(PyFrame_GetGlobals(frame)),
                         PyFrame_GetLineNumber(frame)});
    }
    site.stack = entry->second;
  }
  open_calls_.resize(depth);
  return site;
}

int CallSites::module_called_in(PyFrameObject* frame, size_t depth) {
  if (depth >= open_calls_.size() || as_frame(open_calls_[depth].first) != frame) {
    const Reference locals = own(PyFrame_GetLocals(frame));
    const Reference self = own(PyMapping_GetItemString(locals.get(), "self"));
    const auto known = module_indices_.find(reinterpret_cast<std::uintptr_t>(self.get()));
    open_calls_.resize(depth);
    open_calls_.emplace_back(share(frame), known == module_indices_.end() ? -1 : known->second);
  }
  return open_calls_[depth].second;
}

}  // namespace npuport::graph
