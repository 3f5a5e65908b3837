#include "engine/operations.h"

#include <map>

#include "engine/kernels.h"
#include "engine/model.h"

namespace npuport::engine {
namespace {

struct Operand {
  const char* name;
  Shape shape;
  std::optional<at::ScalarType> dtype;
};

using Compute = std::function<Tensors(const Kernels&, const Tensors&)>;

Operation checked(std::vector<Operand> operands, Compute compute) {
  return [operands = std::move(operands), compute = std::move(compute)](const Tensors& inputs) {
    std::string names;
    for (const Operand& operand : operands)
      names += c10::str(names.empty() ? "" : ", ", operand.name);
    check_count("inputs", inputs, std::ssize(operands), names);
    Shapes shapes;
    for (size_t index = 0; index < inputs.size(); ++index) {
      const auto& [name, shape, dtype] = operands[index];
      shapes.check(c10::str("input ", index, " (", name, ")"), inputs[index], shape, dtype);
    }
    return compute(Kernels::best_for(inputs[0]), inputs);
  };
}

const Shape states{'B', 'T', 'H'};

Operation add_operation(Parameters& parameters) {
  return [scale = parameters.number("scale", 1)](const Tensors& inputs) -> Tensors {
    check_count("inputs", inputs, 2, "two tensors that broadcast");
    return {at::add(inputs[1], inputs[0], scale)};
  };
}

Operation linear_operation(Parameters& parameters) {
  std::vector<Operand> operands{{"x", states}, {"weight", {'O', 'H'}}};
  if (parameters.flag("hasBias", true)) operands.push_back({"bias", {'O'}});
  return checked(operands, [](const Kernels& kernels, const Tensors& in) -> Tensors {
    return {kernels.linear(in[0], in[1], in.size() > 2 ? in[2] : Tensor())};
  });
}

Operation norm_operation(Parameters& parameters) {
  const double epsilon = parameters.number("layerNormEps");
  return checked({{"x", states}, {"weight", {'H'}}, {"bias", {'H'}}},
                 [=](const Kernels&, const Tensors& in) -> Tensors {
                   return {at::layer_norm(in[0], in[1].sizes(), in[1], in[2], epsilon)};
                 });
}

Operation rms_norm_operation(Parameters& parameters) {
  const double epsilon = parameters.number("rmsNormEps");
  return checked({{"x", states}, {"weight", {'H'}}},
                 [=](const Kernels& kernels, const Tensors& in) -> Tensors {
                   return {kernels.rms_norm(in[0], in[1], epsilon)};
                 });
}

Operation rope_operation(Parameters& /*parameters*/) {
  const Shape table{'B', 'T', 1, 'D'};
  return checked({{"x", {'B', 'T', 'N', 'D'}}, {"cos", table}, {"sin", table}},
                 [](const Kernels& kernels, const Tensors& in) -> Tensors {
                   TORCH_CHECK(in[0].size(3) % 2 == 0, "a head's width must be even");
                   return {kernels.rotary(in[0], in[1], in[2])};
                 });
}

Operation swiglu_operation(Parameters& /*parameters*/) {
  return checked({{"gate", states}, {"up", states}},
                 [](const Kernels& kernels, const Tensors& in) -> Tensors {
                   return {kernels.swiglu(in[0], in[1])};
                 });
}

Operation attention_operation(Parameters& /*parameters*/) {
  const Shape cache{'B', 'K', 'S', 'D'};
  return checked({{"query", {'B', 'N', 'T', 'D'}},
                  {"key", cache},
                  {"value", cache},
                  {"mask", {'B', 1, 'T', 'S'}, at::kBool}},
                 [](const Kernels& kernels, const Tensors& in) -> Tensors {
                   TORCH_CHECK(in[1].size(1) > 0 && in[0].size(1) % in[1].size(1) == 0,
                               "the number of key heads must divide that of query heads");
                   return {kernels.attention({in[0], in[1], in[2], in[3]})};
                 });
}

}  // namespace

OperationFactory find_operation(const std::string& name) {
  static const std::map<std::string, OperationFactory> factories{
      {"AddOperation", add_operation},       {"LinearOperation", linear_operation},
      {"NormOperation", norm_operation},     {"RmsNormOperation", rms_norm_operation},
      {"RopeOperation", rope_operation},     {"SelfAttentionOperation", attention_operation},
      {"SwigluOperation", swiglu_operation},
  };
  return look_up(factories, name, "operation");
}

}  // namespace npuport::engine
