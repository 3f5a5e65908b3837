// Makes an operator's two C entry points from its typed body. Include operator.h, not this.
//
// There are hundreds of operators and users compile them, so each gets only a function that packs
// its arguments. Unpacking is shared by all that have the same parameter types.
#pragma once

#include <type_traits>
#include <utility>

namespace npuport::ops {

/// How a body's parameter of type T is passed in C, described to the core, and taken from it.
template <class T>
struct Passing;

template <Kind kKind, Access kAccess = Access::read, bool kOptional = true>
struct ByHandle {
  using C = const void*;
  static constexpr Parameter kParameter{kKind, kAccess, kOptional};
  static Word pack(C handle) { return {.handle = handle}; }
};

template <class T>
  requires std::is_integral_v<T> || std::is_same_v<T, DataType>
struct Passing<T> {
  using C = T;
  static constexpr Parameter kParameter{std::is_integral_v<T> ? Kind::integer : Kind::dtype};
  static Word pack(C value) { return {.integer = static_cast<int64_t>(value)}; }
  static T take(Operand& operand) { return static_cast<T>(operand.argument->integer); }
};

template <std::floating_point T>
struct Passing<T> {
  using C = T;
  static constexpr Parameter kParameter{Kind::real};
  static Word pack(C value) { return {.real = value}; }
  static T take(Operand& operand) { return static_cast<T>(operand.argument->real); }
};

template <>
struct Passing<Dtype> : Passing<DataType> {
  static Dtype take(Operand& operand) { return scalar_type(Passing<DataType>::take(operand)); }
};

template <>
struct Passing<In> : ByHandle<Kind::tensor, Access::read, false> {
  static In take(Operand& operand) { return operand.views[0]; }
};

template <>
struct Passing<MaybeIn> : ByHandle<Kind::tensor> {
  static std::optional<at::Tensor> take(Operand& operand) {
    return operand.argument->present ? std::optional(operand.views[0]) : std::nullopt;
  }
};

template <>
struct Passing<Moved> : ByHandle<Kind::tensor, Access::move, false> {
  static MovedTensor take(Operand& operand) { return {operand.views[0]}; }
};

template <Access kAccess, bool kOptional>
struct Passing<OutputOf<kAccess, kOptional>&&> : ByHandle<Kind::tensor, kAccess, kOptional> {
  static auto take(Operand& operand) { return OutputOf<kAccess, kOptional>(operand.views[0]); }
};

template <>
struct Passing<DynamicOut> : ByHandle<Kind::tensor, Access::raw> {
  static DynamicOut take(Operand& operand) { return {operand.argument->tensors[0].get()}; }
};

template <>
struct Passing<Raw> : ByHandle<Kind::tensor, Access::raw> {
  static Raw take(Operand& operand) { return operand.argument->tensors[0].get(); }
};

template <>
struct Passing<InList> : ByHandle<Kind::tensor_list> {
  static InList take(Operand& operand) { return operand.views; }
};

template <>
struct Passing<MovedList> : ByHandle<Kind::tensor_list, Access::move> {
  static MovedList take(Operand& operand) { return {at::TensorList(operand.views)}; }
};

template <Access kAccess>
struct Passing<std::vector<OutputOf<kAccess, false>>&&> : ByHandle<Kind::tensor_list, kAccess> {
  static auto take(Operand& operand) {
    return std::vector<OutputOf<kAccess, false>>(operand.views.begin(), operand.views.end());
  }
};

template <>
struct Passing<RawList> : ByHandle<Kind::tensor_list, Access::raw> {
  static RawList take(Operand& operand) { return operand.argument->tensors; }
};

template <>
struct Passing<Scalar> : ByHandle<Kind::scalar, Access::read, false> {
  static Scalar take(Operand& operand) { return operand.argument->scalars[0]; }
};

template <>
struct Passing<MaybeScalar> : ByHandle<Kind::scalar> {
  static std::optional<at::Scalar> take(Operand& operand) {
    return operand.argument->present ? std::optional(operand.argument->scalars[0]) : std::nullopt;
  }
};

template <>
struct Passing<Scalars> : ByHandle<Kind::scalar_list> {
  static Scalars take(Operand& operand) { return operand.argument->scalars; }
};

template <>
struct Passing<Ints> : ByHandle<Kind::int_array> {
  static Ints take(Operand& operand) { return operand.argument->integers; }
};

template <>
struct Passing<Flags> : ByHandle<Kind::bool_array> {
  static Flags take(Operand& operand) { return {operand.argument->integers}; }
};

template <>
struct Passing<Text> : ByHandle<Kind::text> {
  static Text take(Operand& operand) { return operand.argument->text; }
};

template <>
struct Passing<Group> : ByHandle<Kind::text> {
  static constexpr Parameter kParameter{.kind = Kind::text, .names_group = true};
  static Group take(Operand& operand) { return *operand.ranks; }
};

template <class Body>
struct Signature;

template <class... Types>
struct Signature<void(Types...)> {
  using Prepare = runtime::Status(typename Passing<Types>::C..., uint64_t*, void**);

  static constexpr Parameter kParameters[] = {Passing<Types>::kParameter...};

  static void invoke(Operator::Body body, Operand* operands) {
    invoke_each(body, operands, std::index_sequence_for<Types...>());
  }

  template <size_t... kIndex>
  static void invoke_each(Operator::Body body, Operand* operands, std::index_sequence<kIndex...>) {
    reinterpret_cast<void (*)(Types...)>(body)(Passing<Types>::take(operands[kIndex])...);
  }

  template <const Operator& kOperator>
  static runtime::Status prepare(typename Passing<Types>::C... arguments, uint64_t* workspace_size,
                                 void** executor) {
    const Word words[] = {Passing<Types>::pack(arguments)...};
    return ops::prepare(kOperator, words, workspace_size, executor);
  }
};

}  // namespace npuport::ops

// The texts are made by the caller, before any macro among the parameters is expanded.
#define DECLARE_OPERATOR(name, name_text, parameters_text, ...)                 \
  static void name##_body(__VA_ARGS__);                                         \
  using name##_signature = Signature<decltype(name##_body)>;                    \
  static const Operator name##_operator {                                       \
    name_text, parameters_text, name##_signature::kParameters,                  \
        reinterpret_cast<Operator::Body>(name##_body), name##_signature::invoke \
  }

// A template's instance cannot have a C name, so the name is an indirect function that resolves
// to the instance when it is looked up.
#define OPERATOR(name, ...)                                                              \
  DECLARE_OPERATOR(name, #name, #__VA_ARGS__, __VA_ARGS__);                              \
  extern "C" name##_signature::Prepare* name##_resolve() {                               \
    return name##_signature::prepare<name##_operator>;                                   \
  }                                                                                      \
  NPUPORT_CANN_API name##_signature::Prepare name##GetWorkspaceSize                      \
      __attribute__((ifunc(#name "_resolve")));                                          \
  NPUPORT_CANN_API runtime::Status name(void*, uint64_t, void* executor, void* stream) { \
    return execute(executor, stream);                                                    \
  }                                                                                      \
  static void name##_body(__VA_ARGS__)
