#pragma once

#include <ATen/core/ivalue.h>

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/signature.h"
#include "graph/trace.h"
#include "graph/write_log.h"

namespace npuport::graph {

/// Turns operator calls into a Trace, following values through memory, not tensor objects.
///
/// So a view needs no operator of its own, and a write through one reaches whoever reads those
/// bytes next. No tensor is kept alive.
class TraceBuilder {
 public:
  /// A call that has begun. The dispatcher shows its arguments only then.
  struct Call {
    struct Argument {
      at::Tensor tensor;
      std::string slot;
      int type;
      bool read;
      bool written;
    };
    Operator record;
    std::vector<Argument> arguments;
  };

  Call begin(const Signature& signature, c10::ArrayRef<const c10::IValue> arguments);
  void end(Call call, const std::vector<c10::IValue>& results);
  /// Notes a call whose operators follow, and gives its index in Trace::composites.
  int composite(const Signature& signature, c10::ArrayRef<const c10::IValue> arguments);

  /// Names a tensor that exists already. `kind` is "input", "parameter" or "buffer".
  void source(const at::Tensor& tensor, const std::string& kind, const std::string& name,
              Site site);
  /// Names a tensor that the program gave back.
  void sink(const at::Tensor& tensor, const std::string& name);

  /// The trace, less the parameters and buffers that nothing read.
  Trace finish() &&;

 private:
  struct Memory {
    /// Weak, yet it keeps the address from being given to another storage.
    c10::weak_intrusive_ptr<c10::intrusive_ptr_target> owner;
    WriteLog writes;
  };

  WriteLog& writes_to(const at::Tensor& tensor);
  int type_of(const at::Tensor& tensor);
  TensorUse read(const at::Tensor& tensor, std::string slot, int type, Site site);
  TensorUse write(const at::Tensor& tensor, std::string slot);

  Trace trace_;
  std::map<std::vector<int64_t>, int> type_indices_;
  std::unordered_map<const void*, Memory> memories_;
  std::vector<bool> value_was_read_;
};

}  // namespace npuport::graph
