// How an operator of the aclop interface, aclopCompileAndExecute, is written. torch_npu takes that
// path for tensors in an internal format, under jit_compile, and for operators that aclnn lacks.
//
//   ACLOP(LeakyRelu) { op.give(at::leaky_relu(op[0], op.real("negative_slope"))); }
//
// Inputs come by position and attributes by name. A call that sets an attribute which the body
// never asks for is "not emulated", so none can be ignored by accident.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "emulator/ops/operator.h"

namespace npuport::ops::aclop {

using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::vector<int64_t>>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// An input or an output. It is null if absent.
using Port = std::shared_ptr<TensorDescriptor>;

/// One call, while it runs.
class Node {
 public:
  Node(std::string_view name, std::span<const Port> inputs, std::span<const Port> outputs,
       const Attributes& attributes);

  /// An input in row-major order, whatever its format. It is undefined if absent.
  In operator[](size_t index) const;
  [[nodiscard]] at::TensorList inputs() const { return values_; }
  /// An input that holds a shape or some axes.
  [[nodiscard]] std::vector<int64_t> ints(size_t index) const;

  [[nodiscard]] bool has(const char* attribute) const { return attributes_.contains(attribute); }
  int64_t integer(const char* attribute) { return get<int64_t>(attribute); }
  /// False if absent.
  bool flag(const char* attribute) { return has(attribute) && integer(attribute) != 0; }
  double real(const char* attribute);
  Text text(const char* attribute) { return get<std::string>(attribute); }
  Ints list(const char* attribute) { return get<std::vector<int64_t>>(attribute); }
  /// For attributes that only repeat what the tensors' shapes and dtypes say.
  void implied(std::initializer_list<const char*> attributes);

  [[nodiscard]] Ints output_sizes(size_t index = 0) const { return output(index).sizes; }
  [[nodiscard]] bool is_tiled_output() const;

  /// Stores the results in the outputs, in order, each cast to its output's dtype.
  template <class... Others>
  void give(In first, const Others&... others) {
    give_all({first, others...});
  }
  template <class... Results>
  void give(const std::tuple<Results...>& results) {
    std::apply([this](const auto&... result) { give_all({result...}); }, results);
  }
  void give_all(at::TensorList results);
  /// For an output whose shape depends on the data. It comes with room for the largest result.
  void give_resized(In result);

  /// Fails if the body left an attribute unread.
  void finish() const;
  [[noreturn]] void not_emulated(std::string_view which_case) const;

 private:
  const Attribute& find(const char* attribute);
  [[nodiscard]] TensorDescriptor& output(size_t index) const;

  template <class T>
  const T& get(const char* attribute) {
    const T* value = std::get_if<T>(&find(attribute));
    if (value == nullptr) reject(c10::str("the attribute ", attribute, " has the wrong type"));
    return *value;
  }

  std::string_view name_;
  std::span<const Port> outputs_;
  std::vector<at::Tensor> values_;
  const Attributes& attributes_;
  std::set<std::string_view> read_;
};

/// An operator's body. Each is a static object that links itself into a list.
struct Definition {
  Definition(std::string_view name, void (*body)(Node&)) noexcept;

  /// Null if we lack the operator.
  static const Definition* find(std::string_view name);

  /// Computes a call now, hidden from the program as an aclnn call is.
  void run(std::span<const Port> inputs, std::span<const Port> outputs,
           const Attributes& attributes) const;

  std::string_view name;
  void (*body)(Node&);
  const Definition* next;
};

}  // namespace npuport::ops::aclop

#define ACLOP(name)                                                     \
  static void name##_body(aclop::Node& op);                             \
  static const aclop::Definition name##_definition(#name, name##_body); \
  static void name##_body(aclop::Node& op)
