#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/operator_name.h>

#include <optional>
#include <string>
#include <vector>

#include "graph/trace.h"

namespace npuport::graph {

/// What the recorder needs to know of an operator, read once from the dispatcher.
struct Signature {
  struct Parameter {
    std::string name;
    std::string slot;  ///< "args[0]" or "kwargs['out']".
    c10::TypeKind kind;
    std::optional<c10::IValue> default_value;
    bool read = true;
    bool written = false;

    /// The argument as a plain value; nothing if it is the default, or has no plain form.
    std::optional<Scalar> scalar(const c10::IValue& argument) const;
  };

  explicit Signature(const c10::OperatorName& operator_name);

  /// Whether a call with these keys only calls other operators, which are then the ones to record.
  bool delegates(c10::DispatchKeySet keys) const;
  /// Whether this call updates running statistics, which batch norm's schema does not declare.
  bool updates_statistics(size_t parameter, c10::ArrayRef<const c10::IValue> arguments) const;

  std::string space;
  std::string name;
  std::vector<Parameter> parameters;
  /// It changes a tensor's shape, strides or history in place, and none of its values.
  bool reshapes_in_place = false;
  /// Its result may be a view of an argument, as those of `reshape` and `to` may.
  bool views_or_copies = false;

 private:
  bool composite_ = false;
  bool has_npu_kernel_ = false;
  c10::DispatchKeySet autocast_keys_;
  std::optional<size_t> training_flag_;
};

}  // namespace npuport::graph
