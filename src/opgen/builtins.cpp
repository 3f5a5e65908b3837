#include "opgen/builtins.h"

#include "base/language.h"
#include "opgen/lexical.h"

namespace npuport::opgen {
namespace {

/// One form of a builtin. In the patterns of `compose`, the operand after the last is the anchor.
struct Builtin {
  std::string_view name;
  std::vector<Kind> operands;
  Kind result;
  std::string cpp;
  std::string python;
  bool natural = false;
};

std::vector<Builtin> make_builtins() {
  constexpr Kind B = Kind::boolean, I = Kind::integer, F = Kind::real, S = Kind::text,
                 D = Kind::dtype, T = Kind::tensor, Is = Kind::integers, Ts = Kind::tensors;
  const std::string allocate = "npu_preparation::apply_tensor_without_format";
  // The table of _meta_registrations.py.
  const std::string codes = "TORCH_DTYPE_ENUM_VALUE_TO_SCALAR_TYPE_MAP";
  const std::string code_of = "min(code for code, each in " + codes + ".items() if each == #0)";
  const auto acl_code_of = [](const std::string& code) {
    return "{0: 4, 1: 2, 2: 6, 3: 3, 4: 9, 5: 1, 6: 0, 7: 11, 11: 12, 15: 27, 23: 35, 24: "
           "36}.get(" +
           code + ", " + code + " - 256)";
  };
  std::vector<Builtin> all = {
      {"not", {B}, B, "!#0", "not $0"},
      {"and", {B, B}, B, "$0 && $1", "$0 and $1"},
      {"or", {B, B}, B, "$0 || $1", "$0 or $1"},
      {"-", {I}, I, "-#0", "-#0"},
      {"-", {F}, F, "-#0", "-#0"},
      {"+", {Is, Is}, Is, "sizes_joined($0, $1)", "$0 + $1"},
      {"*", {Is, I}, Is, "sizes_repeated($0, $1)", "$0 * $1"},
      {"/", {F, F}, F, "$0 / $1", "$0 / $1"},
      {"//", {I, I}, I, "floor_div($0, $1)", "$0 // $1"},
      {"%", {I, I}, I, "floor_mod($0, $1)", "$0 % $1"},
      {"<<", {I, I}, I, "(int64_t($0) << $1)", "$0 << $1"},
      {"|", {I, I}, I, "($0 | $1)", "$0 | $1"},
      {"[]", {Is, I}, I, "size_at($0, $1)", "#0[$1]"},
      {"[]", {Ts, I}, T, "#0.at($1 < 0 ? #0.size() + #1 : $1)", "#0[$1]"},
      {"[]", {Kind::booleans, I}, B, "#0.at($1 < 0 ? #0.size() + #1 : $1)", "#0[$1]"},
      {"[:]", {Is, I, I}, Is, "sizes_between($0, $1, $2)", "#0[$1:$2]"},
      {"len", {Is}, I, "int64_t(#0.size())", "len($0)", true},
      {"len", {Ts}, I, "int64_t(#0.size())", "len($0)", true},
      {"len", {S}, I, "int64_t(std::string($0).size())", "len($0)", true},
      {"min", {I, I}, I, "std::min<int64_t>($0, $1)", "min($0, $1)"},
      {"max", {I, I}, I, "std::max<int64_t>($0, $1)", "max($0, $1)"},
      {"abs", {I}, I, "std::abs($0)", "abs($0)", true},
      {"int", {I}, I, "#0", "#0"},
      {"int", {F}, I, "int64_t($0)", "int($0)"},
      {"float", {F}, F, "#0", "float($0)"},
      {"float", {Kind::scalar}, F, "#0.toDouble()", "float($0)"},
      {"sqrt", {F}, F, "std::sqrt($0)", "math.sqrt($0)"},
      {"ceil_div", {I, I}, I, "(-floor_div(-#0, $1))", "(-(-#0 // #1))"},
      {"round_up", {I, I}, I, "(-floor_div(-#0, $1) * #1)", "(-(-#0 // #1) * #1)"},
      {"prod", {Is}, I, "c10::multiply_integers($0)", "math.prod($0)"},
      {"sum", {Is}, I, "c10::sum_integers($0)", "sum($0)"},
      {"broadcast", {Is, Is}, Is, "at::infer_size($0, $1)", "list(torch.broadcast_shapes($0, $1))"},
      {"replace", {Is, I, I}, Is, "sizes_with($0, $1, $2)", "[*#0[:$1], $2, *#0[$1:][1:]]"},
      {"remove", {Is, I}, Is, "sizes_without($0, $1)", "[*#0[:$1], *#0[$1:][1:]]"},
      {"empty",
       {Is, D},
       T,
       allocate + "($0, @2.options().dtype($1))",
       "#2.new_empty($0, dtype=$1)"},
      {"zeros", {Is, D}, T, "at::zeros($0, @2.options().dtype($1))", "#2.new_zeros($0, dtype=$1)"},
      {"ones", {Is, D}, T, "at::ones($0, @2.options().dtype($1))", "#2.new_ones($0, dtype=$1)"},
      {"empty_like", {T}, T, allocate + "(@0.sizes(), @0.options())", "#0.new_empty(#0.shape)"},
      {"empty_like",
       {T, D},
       T,
       allocate + "(@0.sizes(), @0.options().dtype($1))",
       "#0.new_empty(#0.shape, dtype=$1)"},
      {"empty_like",
       {Ts},
       Ts,
       "empty_like_each($0)",
       "[each.new_empty(each.shape) for each in #0]"},
      {"dtype", {I}, D, "c10_npu::GetATenDType($0)", codes + "[$0]"},
      {"code", {D}, I, "int64_t($0)", code_of},
      {"acl_code", {I}, I, "int64_t(c10_npu::GetAclDataType($0))", acl_code_of("#0")},
      {"acl_code", {D}, I, "int64_t(c10_npu::GetAclDataType(int64_t($0)))", acl_code_of(code_of)},
      {"promote", {D, D}, D, "c10::promoteTypes($0, $1)", "torch.promote_types($0, $1)"},
      {"packed",
       {Is, I},
       Is,
       "sizes_packed($0, $1)",
       "([*#0[:-1], #0[-1] // 2] if #1 in (285, 296, 297) else $0)"},
      {".requires_grad", {T}, B, "@0.requires_grad()", "#0.requires_grad"},
      {".shape", {T}, Is, "@0.sizes().vec()", "list(#0.shape)"},
      {".dtype", {T}, D, "@0.scalar_type()", "#0.dtype"},
      {".ndim", {T}, I, "@0.dim()", "#0.dim()", true},
      {".dim", {T}, I, "@0.dim()", "#0.dim()", true},
      {".size", {T, I}, I, "@0.size($1)", "#0.size($1)", true},
      {".numel", {T}, I, "@0.numel()", "#0.numel()", true},
      {".element_size", {T}, I, "int64_t(@0.element_size())", "#0.element_size()", true},
      {".to", {T, D}, T, "@0.to($1)", "#0.to($1)"},
      {".clone", {T}, T, "@0.clone()", "#0.clone()"},
      {".clone", {Ts}, Ts, "clone_each($0)", "[each.clone() for each in #0]"},
      {".contiguous", {T}, T, "@0.contiguous()", "#0.contiguous()"},
      {".reshape", {T, Is}, T, "@0.reshape($1)", "#0.reshape($1)"},
      {".squeeze", {T, I}, T, "@0.squeeze($1)", "#0.squeeze($1)"},
      {".unsqueeze", {T, I}, T, "@0.unsqueeze($1)", "#0.unsqueeze($1)"},
      {".transpose", {T, I, I}, T, "@0.transpose($1, $2)", "#0.transpose($1, $2)"},
  };
  const auto infix = [&](std::string_view sign, Kind operand, Kind result) {
    const std::string pattern = "$0 " + std::string(sign) + " $1";
    all.push_back({sign, {operand, operand}, result, pattern, pattern});
  };
  for (const Kind number : {I, F}) {
    for (const auto sign : {"+", "-", "*"}) infix(sign, number, number);
    for (const auto sign : {"<", "<=", ">", ">="}) infix(sign, number, B);
  }
  for (const auto sign : {"==", "!="}) {
    for (const Kind kind : {B, I, F, S, D, Is}) infix(sign, kind, B);
  }
  return all;
}

struct Helper {
  std::string_view name;
  std::string_view code;
};

/// A helper may use those above it.
constexpr Helper kHelpers[] = {
    {"Sizes", "using Sizes = std::vector<int64_t>;\n"},
    {"is_chip_family", R"(bool is_chip_family(c10_npu::SocVersion first) {
  // The SoCs of a family are numbered within one ten.
  return static_cast<int>(c10_npu::GetSocVersion()) / 10 == static_cast<int>(first) / 10;
}
)"},
    {"floor_div", R"(int64_t floor_div(int64_t a, int64_t b) {
  TORCH_CHECK(b != 0, "division by zero", OPS_ERROR(ErrCode::VALUE));
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
)"},
    {"floor_mod", R"(int64_t floor_mod(int64_t a, int64_t b) {
  return a - floor_div(a, b) * b;
}
)"},
    {"index_in", R"(int64_t index_in(const Sizes& sizes, int64_t index) {
  return c10::maybe_wrap_dim(index, static_cast<int64_t>(sizes.size()), /*wrap_scalar=*/false);
}
)"},
    {"size_at", R"(int64_t size_at(const Sizes& sizes, int64_t index) {
  return sizes[index_in(sizes, index)];
}
)"},
    {"sizes_with", R"(Sizes sizes_with(Sizes sizes, int64_t index, int64_t size) {
  sizes[index_in(sizes, index)] = size;
  return sizes;
}
)"},
    {"sizes_packed", R"(Sizes sizes_packed(Sizes sizes, int64_t code) {
  const aclDataType dtype = c10_npu::GetAclDataType(code);
  if (dtype == ACL_INT4 || dtype == ACL_FLOAT4_E2M1 || dtype == ACL_FLOAT4_E1M2) {
    sizes[index_in(sizes, -1)] /= 2;
  }
  return sizes;
}
)"},
    {"sizes_without", R"(Sizes sizes_without(Sizes sizes, int64_t index) {
  sizes.erase(sizes.begin() + index_in(sizes, index));
  return sizes;
}
)"},
    {"sizes_between", R"(Sizes sizes_between(const Sizes& sizes, int64_t start, int64_t stop) {
  const auto count = static_cast<int64_t>(sizes.size());
  start = std::clamp<int64_t>(start < 0 ? start + count : start, 0, count);
  stop = std::clamp<int64_t>(stop < 0 ? stop + count : stop, start, count);
  return Sizes(sizes.begin() + start, sizes.begin() + stop);
}
)"},
    {"sizes_joined", R"(Sizes sizes_joined(Sizes first, const Sizes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}
)"},
    {"sizes_repeated", R"(Sizes sizes_repeated(const Sizes& sizes, int64_t times) {
  Sizes repeated;
  for (int64_t i = 0; i < times; ++i) {
    repeated.insert(repeated.end(), sizes.begin(), sizes.end());
  }
  return repeated;
}
)"},
    {"empty_like_each",
     R"(std::vector<at::Tensor> empty_like_each(std::vector<at::Tensor> tensors) {
  for (at::Tensor& tensor : tensors) {
    tensor = npu_preparation::apply_tensor_without_format(tensor.sizes(), tensor.options());
  }
  return tensors;
}
)"},
    {"clone_each", R"(std::vector<at::Tensor> clone_each(std::vector<at::Tensor> tensors) {
  for (at::Tensor& tensor : tensors) {
    tensor = tensor.clone();
  }
  return tensors;
}
)"},
};

bool is_positive_literal(const Value& value) {
  return value.natural && value.cpp != "0" &&
         value.cpp.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

Value apply_builtin(std::string_view name, std::vector<Value> operands, const Value& anchor) {
  static const std::vector<Builtin> builtins = make_builtins();
  const bool natural = std::ranges::all_of(operands, &Value::natural);
  if ((name == "//" || name == "%") && natural && is_positive_literal(operands[1])) {
    Value result = compose(Kind::integer, name == "%" ? "$0 % $1" : "$0 / $1",
                           "$0 " + std::string(name) + " $1", operands);
    result.natural = true;
    return result;
  }

  const auto fits = [](const Value& given, Kind wanted) {
    return given.kind != Kind::none && converts(given.kind, wanted);
  };
  std::vector<std::string> forms;
  for (const Builtin& builtin : builtins) {
    if (builtin.name != name) continue;
    forms.push_back("(" + joined(builtin.operands, ", ", name_of) + ")");
    if (!std::ranges::equal(operands, builtin.operands, fits)) continue;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      operands[i] = converted(operands[i], builtin.operands[i]);
    }
    // Two string literals would be compared as pointers.
    if (operands[0].kind == Kind::text && operands[0].cpp.starts_with('"')) {
      operands[0].cpp = "std::string(" + operands[0].cpp + ")";
    }
    operands.push_back(anchor);
    Value result = compose(builtin.result, builtin.cpp, builtin.python, operands);
    result.natural = builtin.natural || (natural && (name == "+" || name == "*"));
    return result;
  }
  const std::string shown = "'" + std::string(name) + "'";
  if (forms.empty()) throw BadExpression(tr({"a spec has no {0}", "算子规格中没有 {0}"}, shown));
  const auto kind = [](const Value& value) { return name_of(value.kind); };
  throw BadExpression(tr({"{0} takes {1}, not ({2})", "{0} 的参数应为 {1}，而不是 ({2})"}, shown,
                         joined(forms, tr({" or ", " 或 "})), joined(operands, ", ", kind)));
}

std::string helpers_for(std::string_view cpp) {
  std::vector<std::string_view> used = words_of(cpp);
  std::vector<std::string_view> definitions;
  for (auto helper = std::rbegin(kHelpers); helper != std::rend(kHelpers); ++helper) {
    if (!is_among(helper->name, used)) continue;
    definitions.insert(definitions.begin(), helper->code);
    std::ranges::copy(words_of(helper->code), std::back_inserter(used));
  }
  return joined(definitions, "\n");
}

}  // namespace npuport::opgen
