// LSTM and GRU, one direction of one layer a call. torch_npu comes here for what aclnnLSTM and
// aclnnGRU do not take: LSTM cells, stacked or bidirectional LSTMs, bfloat16 and mixed dtypes.
#include "emulator/ops/aclop/node.h"
#include "emulator/ops/aten/recurrent_layer.h"

namespace npuport::ops::aclop {
namespace {

using recurrent::History;
using recurrent::Layer;
using recurrent::Weights;

/// torch_npu asks for nothing but a plain layer, with its gates in torch's order.
void require_plain_layer(Node& op) {
  const Text order = op.text("gate_order");
  const bool is_plain = (order == "ifjo" || order == "ifco" || order == "rzh") &&
                        op.flag("time_major") && !op.flag("use_peephole") && !op.flag("stateful") &&
                        op.integer("num_proj") == 0 && op.real("cell_clip") < 0 &&
                        std::abs(op.real("keep_prob")) == 1 &&
                        (!op.has("forget_bias") || op.real("forget_bias") == 0) &&
                        op.flag("reset_after") == (order == "rzh");
  if (!is_plain) op.not_emulated("for other than a plain layer");
  op.implied({"cell_type", "cell_depth", "activation", "recurrent_activation", "is_training",
              "merge_mode", "bias_type"});
}

bool runs_backwards(Node& op) { return op.text("direction") == "REDIRECTIONAL"; }

/// `mask` is [time, batch, width] for packed sequences, and otherwise absent or one number.
at::Tensor active_steps(In mask, int64_t length) {
  const bool is_packed = mask.defined() && mask.dim() == 3;
  return is_packed ? mask.narrow(2, 0, 1) != 0 : at::ones({length, 1, 1}, at::kBool);
}

/// [batch, width], with or without a first dimension of one.
at::Tensor one_step(In state) { return upcast(state).reshape({-1, state.size(-1)}); }

at::Tensor or_absent(In bias) { return bias.defined() ? upcast(bias) : bias; }

/// DynamicRNN has the input's rows and the hidden state's in one matrix.
Weights split(In both, In input) {
  const at::Tensor weights = upcast(both).t();
  return {weights.slice(1, 0, input.size(-1)), weights.slice(1, input.size(-1))};
}

void lstm(Node& op, Weights weights, size_t bias) {
  require_plain_layer(op);
  weights.input_bias = or_absent(op[bias]);
  const Layer layer(upcast(op[0]), std::move(weights),
                    {one_step(op[bias + 2]), one_step(op[bias + 3])},
                    active_steps(op[bias + 1], op[0].size(0)), runs_backwards(op));
  const auto [states, all_gates] = layer.history();
  const auto gates = all_gates.chunk(4, -1);
  op.give(layer.output(), states.h, states.c, gates[0], gates[2], gates[1], gates[3],
          states.c.tanh());
}

/// Both of its operators take the same inputs from the fourth on.
Layer::Gradients lstm_gradients(Node& op, Weights weights) {
  require_plain_layer(op);
  In y = op[3];
  const auto steps = [&](size_t index) {
    return upcast(op[index]).reshape({y.size(0), y.size(1), -1});
  };
  const History history{{steps(6), steps(7)},
                        at::cat({steps(11), steps(13), steps(12), steps(14)}, -1)};
  const Layer layer(steps(0), std::move(weights), {one_step(op[4]), one_step(op[5])},
                    active_steps(op[16], y.size(0)), runs_backwards(op), history);
  return layer.backward(steps(8), {one_step(op[9]), one_step(op[10])});
}

Weights pair_of_matrices(const Node& op) { return {upcast(op[1]).t(), upcast(op[2]).t()}; }

}  // namespace

ACLOP(DynamicRNN) { lstm(op, split(op[1], op[0]), /*bias=*/2); }
ACLOP(DynamicRNNV2) { lstm(op, pair_of_matrices(op), /*bias=*/3); }

ACLOP(DynamicRNNGrad) {
  const auto [input, first, weights] = lstm_gradients(op, split(op[1], op[0]));
  op.give(at::cat({weights.input, weights.hidden}, 1).t(), weights.input_bias, input, first.h,
          first.c);
}

ACLOP(DynamicRNNV2Grad) {
  const auto [input, first, weights] = lstm_gradients(op, pair_of_matrices(op));
  op.give(weights.input.t(), weights.hidden.t(), weights.input_bias, input, first.h, first.c);
}

ACLOP(DynamicGRUV2) {
  require_plain_layer(op);
  Weights weights = pair_of_matrices(op);
  weights.input_bias = or_absent(op[3]);
  weights.hidden_bias = or_absent(op[4]);
  const Layer layer(upcast(op[0]), std::move(weights), {one_step(op[6])},
                    active_steps(op[5], op[0].size(0)), runs_backwards(op));
  const auto [states, all_gates] = layer.history();
  const auto gates = all_gates.chunk(4, -1);
  op.give(layer.output(), states.h, gates[1], gates[0], gates[2], gates[3]);
}

ACLOP(DynamicGRUV2Grad) {
  require_plain_layer(op);
  const History history{{upcast(op[5])}, upcast(at::cat({op[9], op[8], op[10], op[11]}, -1))};
  const Layer layer(upcast(op[0]), pair_of_matrices(op), {one_step(op[4])},
                    active_steps(op[12], op[0].size(0)), runs_backwards(op), history);
  const auto [input, first, weights] = layer.backward(upcast(op[6]), {one_step(op[7])});
  op.give(weights.input.t(), weights.hidden.t(), weights.input_bias, weights.hidden_bias, input,
          first.h);
}

}  // namespace npuport::ops::aclop
