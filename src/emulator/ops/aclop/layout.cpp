// Operators that only move or make elements.
#include "emulator/ops/aclop/node.h"

namespace npuport::ops::aclop {

/// With an output in another format than its input's, this is the format cast.
ACLOP(Identity) { op.give(op[0]); }
ACLOP(TransData) {
  op.implied({"src_format", "dst_format"});
  op.give(op[0]);
}

ACLOP(Cast) {
  op.implied({"dst_type"});
  op.give(op[0]);
}

ACLOP(ConcatD) {
  op.implied({"N"});
  op.give(at::cat(op.inputs(), op.integer("concat_dim")));
}

ACLOP(Transpose) { op.give(op[0].permute(op.ints(1))); }

ACLOP(Pack) {
  op.implied({"N"});
  op.give(at::stack(op.inputs(), op.integer("axis")));
}

ACLOP(BroadcastTo) { op.give(op[0].expand(op.ints(1))); }
ACLOP(Tile) { op.give(op[0].repeat(op.ints(1))); }
ACLOP(ReverseV2) { op.give(op[0].flip(op.ints(1))); }
ACLOP(Roll) { op.give(op[0].roll(op.list("shifts"), op.list("dims"))); }
ACLOP(Tril) { op.give(op[0].tril(op.integer("diagonal"))); }
ACLOP(Triu) { op.give(op[0].triu(op.integer("diagonal"))); }

/// The pads are both sides of each axis, from the first.
ACLOP(PadV3) {
  if (!op.flag("paddings_contiguous") || op.text("mode") != "constant") {
    op.not_emulated("with other padding than a constant");
  }
  const auto pads = op.ints(1);
  std::vector<int64_t> from_last;
  for (size_t i = pads.size(); i >= 2; i -= 2) {
    from_last.insert(from_last.end(), {pads[i - 2], pads[i - 1]});
  }
  op.give(at::constant_pad_nd(op[0], from_last, op[2].defined() ? op[2].item() : 0));
}

// With these torch_npu makes a view dense, before another operator or a copy to another device.

ACLOP(Slice) {
  const auto starts = op.ints(1), sizes = op.ints(2);
  at::Tensor part = op[0];
  for (const auto axis : each(starts, sizes)) {
    part = part.narrow(static_cast<int64_t>(axis), starts[axis], sizes[axis]);
  }
  op.give(part);
}

ACLOP(StridedSlice) {
  op.implied({"shrink_axis_mask"});
  for (const char* mask : {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask"}) {
    if (op.flag(mask)) op.not_emulated(c10::str("with a ", mask));
  }
  const auto starts = op.ints(1), ends = op.ints(2), steps = op.ints(3);
  at::Tensor part = op[0];
  for (const auto axis : each(starts, ends, steps)) {
    part = part.slice(static_cast<int64_t>(axis), starts[axis], ends[axis], steps[axis]);
  }
  op.give(part);
}

namespace {

/// The view of the input `first` that the next three give: its sizes, strides and offset.
at::Tensor strided_view(const Node& op, size_t first) {
  return op[first].as_strided(op.ints(first + 1), op.ints(first + 2), op.ints(first + 3).at(0));
}

}  // namespace

ACLOP(AsStrided) { op.give(strided_view(op, 0)); }

/// It writes through its first input, which is its output too.
ACLOP(ViewCopy) {
  if (op.is_tiled_output()) op.not_emulated("into an internal format");
  const at::Tensor target = strided_view(op, 0), source = strided_view(op, 4).clone();
  target.copy_(source.numel() == target.numel() ? source.reshape_as(target) : source);
}

// Making tensors

ACLOP(Fill) { op.give(op[1].expand(op.ints(0))); }
ACLOP(ZerosLike) { op.give(at::zeros(op.output_sizes(), at::kBool)); }
ACLOP(OnesLike) { op.give(at::ones(op.output_sizes(), at::kBool)); }
ACLOP(Range) {
  const Dtype wide = op[0].is_floating_point() ? at::kDouble : at::kLong;
  op.give(at::arange(c10::multiply_integers(op.output_sizes()), wide) * op[2] + op[0]);
}

ACLOP(ConfusionTransposeD) {
  const Ints order = op.list("perm"), shape = op.list("shape");
  op.give(op.flag("transpose_first") ? op[0].permute(order).reshape(shape)
                                     : op[0].reshape(shape).permute(order));
}

}  // namespace npuport::ops::aclop
