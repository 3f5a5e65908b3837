// Rotary position embeddings.
#include "emulator/ops/fused/rotary.h"

#include "emulator/ops/aclop/node.h"

namespace npuport::ops {
namespace {

Pairing pairing_of(int64_t mode) {
  require(mode >= 0 && mode <= static_cast<int64_t>(Pairing::regrouped), "there is no mode ", mode);
  return static_cast<Pairing>(mode);
}

/// Each pair (a, b) as (-b, a).
at::Tensor quarter_turn(In x, Pairing pairing) {
  const int64_t width = x.size(-1);
  const int64_t parts = pairing == Pairing::quarter ? 4 : 2;
  require(width % parts == 0, "the last axis must divide by ", parts, ", and it has ", width);
  const int64_t distance = pairing == Pairing::interleave ? 1 : width / parts;
  const at::Tensor pairs = x.unflatten(-1, {-1, 2, distance});
  return at::stack({-pairs.select(-2, 1), pairs.select(-2, 0)}, -2).flatten(-3);
}

/// The channels in the order in which they come out.
at::Tensor in_output_order(In x, Pairing pairing) {
  return pairing == Pairing::regrouped ? upcast(x).unflatten(-1, {-1, 2}).mT().flatten(-2)
                                       : upcast(x);
}

at::Tensor rotary_gradient(In grad, In cos, In sin, Pairing pairing) {
  const at::Tensor found = upcast(grad) * cos - quarter_turn(upcast(grad) * sin, pairing);
  return pairing == Pairing::regrouped ? found.unflatten(-1, {2, -1}).mT().flatten(-2) : found;
}

std::tuple<at::Tensor, at::Tensor> table_gradients(In grad, In x, Ints shape, Pairing pairing) {
  const at::Tensor values = in_output_order(x, pairing);
  return {(grad * values).sum_to_size(shape),
          (grad * quarter_turn(values, pairing)).sum_to_size(shape)};
}

/// Turns as many of the first channels as the tables have, and leaves the rest.
void turn_in_place(In x, In cos, In sin, Pairing pairing) {
  const Output turned{x.narrow(-1, 0, cos.size(-1))};
  turned.store(rotary(turned, cos, sin, pairing));
}

/// For each frequency, the row of `positions` that it follows: time, height or width.
at::Tensor position_rows(Ints sections, int64_t frequencies, bool interleaved) {
  require(c10::sum_integers(sections) == frequencies, "the sections ", sections, " must add up to ",
          frequencies);
  if (!interleaved) return at::repeat_interleave(at::tensor(sections));
  const at::Tensor rows = at::zeros({frequencies}, at::kLong);
  const int64_t count = std::ssize(sections);
  for (int64_t row = 1; row < count; ++row) {
    rows.slice(0, row, sections[row] * count, count).fill_(row);
  }
  return rows;
}

}  // namespace

at::Tensor rotary(In x, In cos, In sin, Pairing pairing) {
  const at::Tensor values = in_output_order(x, pairing);
  return values * cos + quarter_turn(values, pairing) * sin;
}

/// A `matrix` takes the place of the mode: x @ matrix is the quarter turn.
OPERATOR(aclnnRotaryPositionEmbeddingV2, In x, In cos, In sin, int64_t mode, MaybeIn matrix,
         Out out) {
  out = matrix ? upcast(x) * cos + at::matmul(upcast(x), upcast(*matrix)) * sin
               : rotary(x, cos, sin, pairing_of(mode));
}

OPERATOR(aclnnRotaryPositionEmbeddingGrad, In grad, In cos, In sin, MaybeIn x, int64_t mode,
         Out grad_x, MaybeOut grad_cos, MaybeOut grad_sin) {
  grad_x = rotary_gradient(grad, cos, sin, pairing_of(mode));
  if (x) store(table_gradients(grad, *x, cos.sizes(), pairing_of(mode)), grad_cos, grad_sin);
}

ACLOP(RotaryMul) { op.give(rotary(op[0], op[1], op[2], Pairing::half)); }

ACLOP(RotaryMulGrad) {
  op.implied({"need_backward"});
  const auto [cos, sin] = table_gradients(op[3], op[0], op[1].sizes(), Pairing::half);
  op.give(rotary_gradient(op[3], op[1], op[2], Pairing::half), cos, sin);
}

OPERATOR(aclnnInterleaveRope, In x, In cos, In sin, Out out) {
  out = rotary(x, cos, sin, Pairing::regrouped);
}

OPERATOR(aclnnApplyRotaryPosEmbV2, InOut query, InOut key, In cos, In sin, int64_t layout,
         Text mode) {
  require(mode == "half" || mode == "interleave" || mode == "quarter", "there is no mode ", mode);
  const Pairing pairing = mode == "half"      ? Pairing::half
                          : mode == "quarter" ? Pairing::quarter
                                              : Pairing::interleave;
  turn_in_place(query, cos, sin, pairing);
  turn_in_place(key, cos, sin, pairing);
}

/// A row of `table` holds a position's cosines and then its sines.
OPERATOR(aclnnRopeWithSinCosCacheV2, In positions, In query, In key, In table, Ints sections,
         int64_t head_size, bool by_halves, int64_t sections_interleaved, Out query_out,
         Out key_out) {
  const int64_t frequencies = table.size(1) / 2;
  at::Tensor angles = at::embedding(table, positions).unflatten(-1, {2, frequencies});
  if (positions.dim() == 2) {
    const at::Tensor rows = position_rows(sections, frequencies, sections_interleaved != 0);
    angles = angles.gather(0, rows.expand({1, angles.size(1), 2, frequencies}))[0];
  }
  angles = by_halves ? angles.repeat({1, 1, 2}) : angles.repeat_interleave(2, -1);
  query_out = query;
  key_out = key;
  for (In out : {In(query_out), In(key_out)}) {
    turn_in_place(out.unflatten(1, {-1, head_size}), angles.narrow(1, 0, 1), angles.narrow(1, 1, 1),
                  by_halves ? Pairing::half : Pairing::interleave);
  }
}

}  // namespace npuport::ops
