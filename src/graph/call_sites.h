#pragma once

#include <Python.h>

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "graph/trace.h"

namespace npuport::graph {

/// Tells where the Python program stands, from its frames alone: it sets no hook on the model.
/// Make, read and destroy it with the GIL held.
class CallSites {
 public:
  struct Release {
    void operator()(PyObject* object) const { Py_DECREF(object); }
  };
  using Reference = std::unique_ptr<PyObject, Release>;

  /// One frame, and the index of the one that called it. Stacks share their outer frames.
  struct Frame {
    int caller;
    Reference code;
    Reference globals;
    int line;
  };

  /// Stacks start inside the present frame. A frame of `call_code` is the call of the module that
  /// its `self` holds, and `modules` are the addresses of those that have an index.
  CallSites(PyObject* call_code, const std::vector<std::uintptr_t>& modules);

  /// Takes the GIL itself.
  Site current();

  const std::vector<Frame>& frames() const { return frames_; }

 private:
  int module_called_in(PyFrameObject* frame, size_t depth);

  Reference call_code_;
  Reference base_frame_;
  std::unordered_map<std::uintptr_t, int> module_indices_;
  std::vector<Frame> frames_;
  std::map<std::tuple<int, PyObject*, int>, int> frame_indices_;
  /// The module calls of the last stack. Reading a frame's locals is slow, so it is done once.
  std::vector<std::pair<Reference, int>> open_calls_;
};

}  // namespace npuport::graph
