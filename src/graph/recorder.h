#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "graph/trace.h"

namespace c10 {
struct TensorImpl;
}

namespace npuport::graph {

/// Records the operators that this thread runs, and those of a backward pass that it starts, from
/// its construction until finish() or its destruction. A process has one at a time.
///
/// It keeps the outermost operators that do work of their own: `addmm`, not `linear` above it nor
/// `copy_` below it. They are the same with and without autograd.
class Recorder {
 public:
  /// `locate` tells where the program stands. Backward operators get their forward's answer.
  explicit Recorder(std::function<Site()> locate);
  ~Recorder();

  /// As TraceBuilder's.
  void source(c10::TensorImpl* tensor, const std::string& kind, const std::string& name, Site site);
  void sink(c10::TensorImpl* tensor, const std::string& name);

  /// Stops recording. Throws what went wrong in a callback, where torch would only warn.
  Trace finish();

 private:
  class Observer;
  std::unique_ptr<Observer> observer_;
};

}  // namespace npuport::graph
