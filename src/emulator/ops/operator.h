// How an operator is written. This is the whole of aclnnAdd:
//
//   OPERATOR(aclnnAdd, In self, In other, Scalar alpha, Out out) {
//     at::add_out(out, self, other, alpha);
//   }
//
// The parameters are those of the C interface, in order, less the workspace size and the executor.
// That interface is untyped, so a number's type must be the one that torch_npu passes: float is
// not double, and int is not int64_t. The body runs at the launch and at each replay of a graph.
#pragma once

#include <ATen/ATen.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "emulator/ops/core/call.h"

namespace npuport::ops {

/// A view of an output's memory. Pass it to an `_out` function of ATen, which saves a copy, or
/// assign it a result, which is cast to its dtype. Either way a wrong shape is an error.
struct Output : at::Tensor {
  /// Does nothing if the output is absent.
  void store(const at::Tensor& result) const;
  /// As `store`, for an output that holds the same elements in another shape.
  void store_reshaped(const at::Tensor& result) const;

  /// Whether its memory may be `other`'s too. ATen cannot tell, as each view has its own storage.
  [[nodiscard]] bool overlaps(const at::Tensor& other) const;
  /// Whether it is dense, of `input`'s dtype and apart from it, as some `_out` kernels assume.
  [[nodiscard]] bool can_take_result_of(const at::Tensor& input) const;
};

template <Access kAccess, bool kOptional>
struct OutputOf : Output {
  explicit OutputOf(const at::Tensor& view) : Output{view} {}
  OutputOf(const OutputOf&) = default;
  void operator=(const at::Tensor& result) const { store(result); }
  void operator=(const OutputOf& result) const { store(result); }
};

/// An output whose shape depends on the data. It comes with room for the largest result.
struct DynamicOutput {
  TensorDescriptor* descriptor;
  void operator=(const at::Tensor& result) const;
};

struct MovedTensor : at::Tensor {};
struct MovedTensors : at::TensorList {};

/// Which of a backward operator's gradients are wanted.
struct Flags {
  at::IntArrayRef values;
  bool operator[](size_t index) const { return values.at(index) != 0; }
};

// The types of parameters, besides bool, float, double, the integers and DataType.
// An absent list or array is empty, an absent text is "", and an absent output is not defined().

using In = const at::Tensor&;
using MaybeIn = const std::optional<at::Tensor>&;
/// An input that is only copied, selected from or measured, and so may hold uninitialised elements.
using Moved = const MovedTensor&;
/// What the operator does not overwrite of an output stays as it was.
using Out = OutputOf<Access::write, false>&&;
using MaybeOut = OutputOf<Access::write, true>&&;
using InOut = OutputOf<Access::update, false>&&;
using MaybeInOut = OutputOf<Access::update, true>&&;
using DynamicOut = DynamicOutput;
/// A tensor that ATen cannot view, such as one of int4. It is null if absent.
using Raw = const TensorDescriptor*;

using InList = at::TensorList;
using MovedList = MovedTensors;
using OutList = std::vector<OutputOf<Access::write, false>>&&;
using InOutList = std::vector<OutputOf<Access::update, false>>&&;
using RawList = std::span<const std::shared_ptr<TensorDescriptor>>;

using Scalar = const at::Scalar&;
using MaybeScalar = const std::optional<at::Scalar>&;
using Scalars = at::ArrayRef<at::Scalar>;
using Ints = at::IntArrayRef;
using Dtype = at::ScalarType;
using Text = std::string_view;
/// The name of a communicator. The body then runs in the background, as a collective does.
using Group = const runtime::Ranks&;

// For bodies

/// Fails the running operator as the chip does for a bad argument.
[[noreturn]] void reject(const std::string& reason);

template <class... Parts>
void require(bool condition, const Parts&... reason) {
  if (!condition) reject(c10::str(reason...));
}

/// Fails the running operator for a case that we lack: not_emulated("with a paged cache").
[[noreturn]] void not_emulated(std::string_view which_case);

/// Reports uninitialised elements of a `Moved` tensor whose values are used after all.
void check_written(const at::Tensor& tensor);

/// The tensor in float32 if it is in a narrower float. The chip rounds once, after all its steps.
at::Tensor upcast(const at::Tensor& tensor);
std::optional<at::Tensor> upcast(const std::optional<at::Tensor>& tensor);

/// The indices of lists that must be equally long.
template <class List, class... Others>
auto each(const List& list, const Others&... others) {
  if (((others.size() != list.size()) || ...)) reject("the lists differ in length");
  return c10::irange(list.size());
}

/// Stores each of a tuple's tensors in an output. An undefined one leaves its output alone.
template <class... Results, class... Outputs>
void store(const std::tuple<Results...>& results, const Outputs&... outputs) {
  std::apply(
      [&](const auto&... result) { ((result.defined() ? outputs.store(result) : void()), ...); },
      results);
}

}  // namespace npuport::ops

#include "emulator/ops/core/entry.h"
