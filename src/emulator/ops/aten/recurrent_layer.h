// LSTM and GRU layers, forward and backward. ATen has only their forward pass on a CPU.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace npuport::ops::recurrent {

/// What a cell hands from step to step, or its gradient. A GRU has no `c`.
struct State {
  at::Tensor h;
  at::Tensor c;
};

/// A cell's new state, and its four gates side by side, which is all that backward needs of it.
struct Forward {
  State state;
  at::Tensor gates;
};

/// The gradients of a cell's two products, and of its old state other than through them.
struct Backward {
  at::Tensor from_input;
  at::Tensor from_hidden;
  State state;
};

Forward lstm_cell(const at::Tensor& sums, const at::Tensor& c);
Backward lstm_cell_backward(const State& grad, const at::Tensor& gates, const at::Tensor& old_c,
                            const at::Tensor& c);

struct Weights {
  at::Tensor input;
  at::Tensor hidden;
  at::Tensor input_bias;
  at::Tensor hidden_bias;
};

/// The state after each step, and its gates, as [time, batch, width].
struct History {
  State states;
  at::Tensor gates;
};

/// One direction of one layer, run over a [time, batch, width] input when it is constructed.
/// Gates are in PyTorch's order.
class Layer {
 public:
  /// `active` is [time, batch, 1]: false past the end of a sequence, where the output is zero.
  Layer(at::Tensor input, Weights weights, State first, at::Tensor active, bool reversed);
  /// A layer that has run already, for its backward pass.
  Layer(at::Tensor input, Weights weights, State first, at::Tensor active, bool reversed,
        const History& history);

  [[nodiscard]] const at::Tensor& output() const { return output_; }
  [[nodiscard]] const State& last() const { return last_; }
  [[nodiscard]] History history() const;

  struct Gradients {
    at::Tensor input;
    State first;
    Weights weights;
  };

  [[nodiscard]] Gradients backward(const at::Tensor& grad_output, State grad) const;

 private:
  struct Step {
    int64_t time;
    State before;
    at::Tensor gates;
    at::Tensor c;
  };

  at::Tensor input_;
  Weights weights_;
  at::Tensor active_;
  at::Tensor output_;
  State last_;
  std::vector<Step> steps_;
};

}  // namespace npuport::ops::recurrent
