#include "emulator/ops/aten/recurrent_layer.h"

#include "emulator/ops/operator.h"

namespace npuport::ops::recurrent {
namespace {

Forward gru_cell(In from_input, In from_hidden, In h) {
  const auto x = from_input.chunk(3, -1);
  const auto y = from_hidden.chunk(3, -1);
  const at::Tensor reset = (x[0] + y[0]).sigmoid();
  const at::Tensor update = (x[1] + y[1]).sigmoid();
  const at::Tensor fresh = (x[2] + reset * y[2]).tanh();
  return {{at::lerp(fresh, h, update)}, at::cat({reset, update, fresh, y[2]}, -1)};
}

Backward gru_cell_backward(In grad, In gates, In old_h) {
  const auto parts = gates.chunk(4, -1);
  const auto [reset, update, fresh, recalled] = std::tie(parts[0], parts[1], parts[2], parts[3]);
  const at::Tensor by_fresh = at::tanh_backward(grad * (1 - update), fresh);
  const at::Tensor by_update = at::sigmoid_backward(grad * (old_h - fresh), update);
  const at::Tensor by_reset = at::sigmoid_backward(by_fresh * recalled, reset);
  return {at::cat({by_reset, by_update, by_fresh}, -1),
          at::cat({by_reset, by_update, by_fresh * reset}, -1),
          {grad * update}};
}

State choose(In condition, const State& chosen, const State& otherwise) {
  return {at::where(condition, chosen.h, otherwise.h),
          chosen.c.defined() ? at::where(condition, chosen.c, otherwise.c) : at::Tensor()};
}

}  // namespace

Forward lstm_cell(In sums, In c) {
  const auto parts = sums.chunk(4, -1);
  const at::Tensor input = parts[0].sigmoid();
  const at::Tensor forget = parts[1].sigmoid();
  const at::Tensor cell = parts[2].tanh();
  const at::Tensor output = parts[3].sigmoid();
  const at::Tensor next = forget * c + input * cell;
  return {{output * next.tanh(), next}, at::cat({input, forget, cell, output}, -1)};
}

Backward lstm_cell_backward(const State& grad, In gates, In old_c, In c) {
  const auto parts = gates.chunk(4, -1);
  const auto [input, forget, cell, output] = std::tie(parts[0], parts[1], parts[2], parts[3]);
  const at::Tensor squashed = c.tanh();
  const at::Tensor by_c = grad.c + at::tanh_backward(grad.h * output, squashed);
  const at::Tensor by_sums = at::cat(
      {at::sigmoid_backward(by_c * cell, input), at::sigmoid_backward(by_c * old_c, forget),
       at::tanh_backward(by_c * input, cell), at::sigmoid_backward(grad.h * squashed, output)},
      -1);
  return {by_sums, by_sums, {at::zeros_like(grad.h), by_c * forget}};
}

Layer::Layer(at::Tensor input, Weights weights, State first, at::Tensor active, bool reversed)
    : input_(std::move(input)),
      weights_(std::move(weights)),
      active_(std::move(active)),
      last_(std::move(first)) {
  const int64_t length = input_.size(0);
  const at::Tensor from_input = at::linear(input_, weights_.input, weights_.input_bias);
  output_ = input_.new_empty({length, input_.size(1), last_.h.size(1)});
  for (int64_t i = 0; i < length; ++i) {
    const int64_t time = reversed ? length - 1 - i : i;
    const at::Tensor from_hidden = at::linear(last_.h, weights_.hidden, weights_.hidden_bias);
    const Forward next = last_.c.defined() ? lstm_cell(from_input[time] + from_hidden, last_.c)
                                           : gru_cell(from_input[time], from_hidden, last_.h);
    steps_.push_back({time, last_, next.gates, next.state.c});
    output_[time].copy_(at::where(active_[time], next.state.h, 0));
    last_ = choose(active_[time], next.state, last_);
  }
}

Layer::Layer(at::Tensor input, Weights weights, State first, at::Tensor active, bool reversed,
             const History& history)
    : input_(std::move(input)),
      weights_(std::move(weights)),
      active_(std::move(active)),
      output_(history.states.h.contiguous()),
      last_(std::move(first)) {
  const int64_t length = input_.size(0);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t time = reversed ? length - 1 - i : i;
    const at::Tensor c = last_.c.defined() ? history.states.c[time] : at::Tensor();
    steps_.push_back({time, last_, history.gates[time], c});
    last_ = {output_[time], c};
  }
}

History Layer::history() const {
  std::vector<at::Tensor> h(steps_.size()), c(steps_.size()), gates(steps_.size());
  for (const size_t i : each(steps_)) {
    const State& after = i + 1 < steps_.size() ? steps_[i + 1].before : last_;
    const int64_t time = steps_[i].time;
    h[time] = after.h;
    c[time] = after.c;
    gates[time] = steps_[i].gates;
  }
  return {{at::stack(h), last_.c.defined() ? at::stack(c) : at::Tensor()}, at::stack(gates)};
}

Layer::Gradients Layer::backward(In grad_output, State grad) const {
  const at::Tensor by_input =
      input_.new_empty({input_.size(0), input_.size(1), weights_.input.size(0)});
  const at::Tensor by_hidden = at::empty_like(by_input);
  const at::Tensor hidden = at::empty_like(output_);
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    const at::Tensor active = active_[step->time];
    const State total{grad.h + grad_output[step->time], grad.c};
    Backward back = grad.c.defined()
                        ? lstm_cell_backward(total, step->gates, step->before.c, step->c)
                        : gru_cell_backward(total.h, step->gates, step->before.h);
    back.state.h.addmm_(back.from_hidden, weights_.hidden);
    grad = choose(active, back.state, grad);
    by_input[step->time].copy_(at::where(active, back.from_input, 0));
    by_hidden[step->time].copy_(at::where(active, back.from_hidden, 0));
    hidden[step->time].copy_(step->before.h);
  }
  const auto outer = [](In left, In right) {
    return left.flatten(0, 1).t().mm(right.flatten(0, 1));
  };
  return {by_input.matmul(weights_.input),
          grad,
          {outer(by_input, input_), outer(by_hidden, hidden), by_input.sum(at::IntArrayRef{0, 1}),
           by_hidden.sum(at::IntArrayRef{0, 1})}};
}

}  // namespace npuport::ops::recurrent
