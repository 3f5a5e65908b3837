// One call of an operator, with its arguments' types erased.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/ops/core/descriptors.h"
#include "emulator/runtime/groups.h"
#include "emulator/runtime/runtime.h"

namespace npuport::ops {

enum class Kind : uint8_t {
  tensor,
  tensor_list,
  scalar,
  scalar_list,
  int_array,
  bool_array,
  dtype,
  text,
  integer,
  real,
};

/// What an operator does with a tensor.
enum class Access : uint8_t {
  read,    ///< computes with its values, so they must have been written
  move,    ///< only copies its values, selects among them, or takes its shape
  write,   ///< overwrites all or part of it
  update,  ///< computes with its values and overwrites them
  raw,     ///< takes its descriptor, and looks after the memory itself
};

struct Parameter {
  Kind kind;
  Access access = Access::read;
  bool optional = false;
  /// Whether it is the name of the communicator over which the operator runs.
  bool names_group = false;
};

/// An argument as it crosses the C interface. Its parameter says which member is set.
union Word {
  const void* handle;
  int64_t integer;
  double real;
};

/// An argument's value. It is a copy, and outlives the handle that it came from.
struct Argument {
  bool present = true;
  /// One for a tensor, any number for a list. An absent tensor is null.
  c10::SmallVector<std::shared_ptr<TensorDescriptor>, 1> tensors;
  std::vector<at::Scalar> scalars;
  /// The elements of an int or a bool array.
  at::DimVector integers;
  /// An integer, a bool or a DataType.
  int64_t integer = 0;
  double real = 0;
  std::string text;
};

/// An argument while the operator runs.
struct Operand {
  const Argument* argument;
  /// A view of each of the argument's tensors, undefined for an absent one.
  c10::SmallVector<at::Tensor, 1> views;
  const runtime::Ranks* ranks = nullptr;
};

struct Operator {
  using Body = void (*)();

  std::string_view name;
  /// The parameter list as it is written in the source.
  std::string_view declaration;
  std::span<const Parameter> parameters;
  Body body;
  /// Casts `body` back to its type and calls it.
  void (*invoke)(Body body, Operand* operands);

  [[nodiscard]] std::string_view parameter_name(size_t index) const;
};

struct Call {
  const Operator* op;
  /// One for each parameter, in the order of the C interface.
  std::vector<Argument> arguments;
  /// Some operators return at once for an empty input, and leave their outputs unwritten.
  bool has_work = true;
  /// Null unless the operator communicates.
  std::shared_ptr<runtime::Group> group;
};

/// Computes the call now. Dispatch modes, autograd, autocast and profilers see nothing of it.
void run(const Call& call, const runtime::Ranks* ranks = nullptr);

/// The body of every aclnnXxxGetWorkspaceSize: checks the call and makes its executor.
runtime::Status prepare(const Operator& op, const Word* words, uint64_t* workspace_size,
                        void** executor) noexcept;

/// The body of every aclnnXxx: launches the executor's call and destroys the executor.
runtime::Status execute(void* executor, void* stream) noexcept;

}  // namespace npuport::ops
