// The LSTM and GRU operators.
#include "emulator/ops/aten/recurrent_layer.h"
#include "emulator/ops/operator.h"

namespace npuport::ops::recurrent {
namespace {

/// How the C interface describes a stack of layers.
struct Shape {
  bool has_biases;
  int64_t layers;
  bool bidirectional;
  bool batch_first;

  [[nodiscard]] int64_t directions() const { return bidirectional ? 2 : 1; }
  [[nodiscard]] int64_t weights_each() const { return has_biases ? 4 : 2; }
  /// Turns the caller's order of dimensions into [time, batch, width], and back.
  [[nodiscard]] at::Tensor swapped(In sequence) const {
    return batch_first ? sequence.transpose(0, 1) : sequence;
  }
};

class Stack {
 public:
  /// A packed `input` is, in torch_npu, the padded one with time and batch flattened.
  Stack(Shape shape, In input, InList weights, const State& first, MaybeIn batch_sizes)
      : shape_(shape) {
    const int64_t count = shape.layers * shape.directions();
    require(std::ssize(weights) == count * shape.weights_each(), count, " layers cannot have ",
            weights.size(), " weights");
    const bool packed = batch_sizes && batch_sizes->numel() > 0;
    output_ =
        upcast(packed ? input.unflatten(0, {batch_sizes->numel(), -1}) : shape.swapped(input));
    const at::Tensor active =
        packed ? at::arange(output_.size(1)).view({1, -1, 1}) < batch_sizes->view({-1, 1, 1})
               : at::ones({output_.size(0), 1, 1}, at::kBool);
    std::vector<at::Tensor> outputs;
    for (int64_t i = 0; i < count; ++i) {
      const InList own = weights.slice(i * shape.weights_each(), shape.weights_each());
      const auto bias = [&](size_t index) {
        return shape.has_biases ? upcast(own[index]) : at::Tensor();
      };
      layers_.emplace_back(output_, Weights{upcast(own[0]), upcast(own[1]), bias(2), bias(3)},
                           row(first, i), active, /*reversed=*/!outputs.empty());
      outputs.push_back(layers_.back().output());
      if (std::ssize(outputs) == shape.directions())
        output_ = at::cat(std::exchange(outputs, {}), -1);
    }
  }

  void store_results(const Output& out, const State& last) const {
    out.store(shape_.swapped(output_));
    for (const int64_t i : each(layers_)) store_row(last, i, layers_[i].last());
  }

  void store_gradients(MaybeIn grad_output, const State& grad_last, const Output& grad_input,
                       const State& grad_first,
                       std::span<const OutputOf<Access::write, false>> grad_weights) const {
    require(grad_weights.size() == layers_.size() * shape_.weights_each(),
            "each weight needs a gradient");
    at::Tensor grad = grad_output ? upcast(shape_.swapped(*grad_output)) : at::zeros_like(output_);
    for (int64_t layer = shape_.layers - 1; layer >= 0; --layer) {
      const auto shares = grad.chunk(shape_.directions(), -1);
      for (int64_t direction = 0; direction < shape_.directions(); ++direction) {
        const int64_t i = layer * shape_.directions() + direction;
        const auto [input, first, weights] =
            layers_[i].backward(shares[direction], row(grad_last, i));
        grad = direction == 0 ? input : grad + input;
        store_row(grad_first, i, first);
        const std::array all{weights.input, weights.hidden, weights.input_bias,
                             weights.hidden_bias};
        for (int64_t j = 0; j < shape_.weights_each(); ++j)
          grad_weights[i * shape_.weights_each() + j] = all[j];
      }
    }
    grad_input.store_reshaped(shape_.swapped(grad));
  }

 private:
  static State row(const State& all, int64_t i) {
    return {upcast(all.h[i]), all.c.defined() ? upcast(all.c[i]) : at::Tensor()};
  }

  static void store_row(const State& all, int64_t i, const State& one) {
    Output{all.h[i]}.store(one.h);
    if (all.c.defined()) Output{all.c[i]}.store(one.c);
  }

  Shape shape_;
  at::Tensor output_;
  std::vector<Layer> layers_;
};

State pair(InList h_and_c) {
  require(h_and_c.size() == 2, "an LSTM's state is two tensors, not ", h_and_c.size());
  return {h_and_c[0], h_and_c[1]};
}

/// Backward runs the layers again, so nothing is kept where the chip keeps its gates.
template <class... Lists>
void clear(const Lists&... lists) {
  for (const auto* list : {&lists...}) {
    for (const at::Tensor& tensor : *list) tensor.zero_();
  }
}

at::Tensor or_zeros(MaybeIn grad, In like) {
  return grad ? upcast(*grad) : at::zeros_like(upcast(like));
}

}  // namespace

OPERATOR(aclnnLSTM, In input, InList weights, InList state, MaybeIn batch_sizes, bool has_biases,
         int64_t layers, double dropout, bool train, bool bidirectional, bool batch_first, Out out,
         Out last_h, Out last_c, OutList i, OutList j, OutList f, OutList o, OutList h, OutList c,
         OutList tanh_c) {
  const Stack stack({has_biases, layers, bidirectional, batch_first}, input, weights, pair(state),
                    batch_sizes);
  stack.store_results(out, {last_h, last_c});
  clear(i, j, f, o, h, c, tanh_c);
}

OPERATOR(aclnnLstmBackward, In input, InList state, InList weights, MaybeIn grad, MaybeIn grad_h,
         MaybeIn grad_c, RawList i, RawList j, RawList f, RawList o, RawList h, RawList c,
         RawList tanh_c, MaybeIn batch_sizes, bool has_biases, int64_t layers, double dropout,
         bool train, bool bidirectional, bool batch_first, Flags wanted, Out grad_input,
         Out grad_first_h, Out grad_first_c, OutList grad_weights) {
  const State first = pair(state);
  const Stack stack({has_biases, layers, bidirectional, batch_first}, input, weights, first,
                    batch_sizes);
  stack.store_gradients(grad, {or_zeros(grad_h, first.h), or_zeros(grad_c, first.c)}, grad_input,
                        {grad_first_h, grad_first_c}, grad_weights);
}

OPERATOR(aclnnGRU, In input, InList weights, In state, MaybeIn batch_sizes, bool has_biases,
         int64_t layers, double dropout, bool train, bool bidirectional, bool batch_first, Out out,
         Out last_h, OutList r, OutList z, OutList n, OutList hn, OutList h) {
  const Stack stack({has_biases, layers, bidirectional, batch_first}, input, weights, {state},
                    batch_sizes);
  stack.store_results(out, {last_h});
  clear(r, z, n, hn, h);
}

OPERATOR(aclnnGRUBackward, In input, InList weights, In state, MaybeIn grad, MaybeIn grad_h,
         RawList r, RawList z, RawList n, RawList hn, RawList h, MaybeIn batch_sizes,
         bool has_biases, int64_t layers, bool bidirectional, bool batch_first, Out grad_input,
         Out grad_first_h, OutList grad_weights) {
  const Stack stack({has_biases, layers, bidirectional, batch_first}, input, weights, {state},
                    batch_sizes);
  stack.store_gradients(grad, {or_zeros(grad_h, state)}, grad_input, {grad_first_h}, grad_weights);
}

OPERATOR(aclnnThnnFusedLstmCell, In from_input, In from_hidden, In c, MaybeIn input_bias,
         MaybeIn hidden_bias, Out next_h, Out next_c, Out gates) {
  at::Tensor sums = upcast(from_input) + from_hidden;
  if (input_bias) sums.add_(*input_bias);
  if (hidden_bias) sums.add_(*hidden_bias);
  const Forward next = lstm_cell(sums, upcast(c));
  store(std::tie(next.state.h, next.state.c, next.gates), next_h, next_c, gates);
}

OPERATOR(aclnnThnnFusedLstmCellBackward, MaybeIn grad_h, MaybeIn grad_c, In old_c, In c, In gates,
         bool has_bias, Out grad_gates, Out grad_old_c, MaybeOut grad_bias) {
  const Backward back = lstm_cell_backward({or_zeros(grad_h, c), or_zeros(grad_c, c)},
                                           upcast(gates), upcast(old_c), upcast(c));
  grad_gates = back.from_input;
  grad_old_c = back.state.c;
  grad_bias = back.from_input.sum(0);
}

}  // namespace npuport::ops::recurrent
