"""The interpreter's steps that depend on a block's shape, for values with an axis of programs."""

from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from . import batches
from .patching import Builder, Function, Handle, builder, replace, with_axes


def _like(source: Any, data: Any) -> Any:
    return Handle(data, source.dtype.scalar)


def _broadcast(self: Any, block: Any, shape: Any) -> Any:
    data = with_axes(block.data, 1 + len(shape))
    return _like(block, np.broadcast_to(data, (len(data), *shape)))


def _reshape(self: Any, block: Any, shape: Any, allow_reorder: bool = False) -> Any:
    return _like(block, block.data.reshape(len(block.data), *shape))


def _cat(self: Any, left: Any, right: Any) -> Any:
    programs = max(len(left.data), len(right.data))
    sides = [np.broadcast_to(each.data, (programs, *each.data.shape[1:])) for each in (left, right)]
    return _like(left, np.concatenate(sides, 1))


def _join(self: Any, left: Any, right: Any) -> Any:
    return _like(left, np.stack(np.broadcast_arrays(left.data, right.data), -1))


def _advance(self: Any, block: Any, steps: Any) -> Any:
    pairs = zip(block.offsets, steps, strict=True)
    offsets = [_like(offset, offset.data + step.data) for offset, step in pairs]
    return interpreter.BlockPointerHandle(
        block.base, block.shape, block.strides, offsets, block.block_shape, block.order
    )


def _window(block: Any, offsets: Any, checked_axes: Any) -> tuple[Any, Any]:
    """The pointers of a block pointer or a descriptor, and which lie inside its tensor."""
    rank = len(block.block_shape)
    size = interpreter._get_np_dtype(block.base.get_element_ty()).itemsize
    addresses, inside = with_axes(block.base.data, 1 + rank), np.ones((1,) * (1 + rank), bool)
    for axis, side in enumerate(block.block_shape):
        start, stride, extent = (
            with_axes(np.atleast_1d(each[axis].data), 1 + rank).astype(np.int64)
            for each in (offsets, block.strides, block.shape)
        )
        at = start + np.arange(side).reshape(-1, *[1] * (rank - axis - 1))
        addresses = addresses + (at * stride * size).view(np.uint64)
        if axis in checked_axes:
            inside = inside & (at >= 0) & (at < extent)
    return Handle(addresses, block.base.dtype.scalar, dict(block.base.attr)), inside


def _described_window(descriptor: Any, offsets: Any) -> tuple[Any, Any]:
    size = interpreter._get_np_dtype(descriptor.base.get_element_ty()).itemsize
    if np.any(offsets[-1].data * size % 16):
        raise ValueError("a descriptor's block must start at a multiple of 16 bytes")
    return _window(descriptor, offsets, range(descriptor.ndim))


def _for_one_program(original: Function, *args: Any) -> Any:
    """Triton's own step, on blocks that have no axis of programs."""

    def own(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(own, value))
        is_block = isinstance(value, Handle) and value.data.ndim > 1
        return _like(value, value.data[0]) if is_block else value

    batches.one_at_a_time()
    builder.grid_idx = batches.current.program(0)
    result = original(*map(own, args))
    return _like(result, result.data[None]) if isinstance(result, Handle) else result


def _shown(tensor: Any) -> str:
    batches.one_at_a_time()
    return str(tensor.handle.data[0])


def install() -> None:
    Builder.create_get_program_id = lambda _, axis: Handle(batches.current.indices(axis), tl.int32)
    Builder.create_make_range = lambda _, type, start, stop: Handle(
        np.arange(start, stop, dtype=np.int32)[None], tl.int32
    )
    Builder.create_broadcast, Builder.create_reshape = _broadcast, _reshape
    Builder.create_splat = lambda self, type, value: _broadcast(self, value, type.shape)
    Builder.create_unsplat = lambda self, block: _reshape(self, block, ())
    Builder.create_expand_dims = lambda _, block, axis: _like(
        block, block.data[(slice(None),) * (1 + axis) + (None,)]
    )
    Builder.create_trans = lambda _, block, order: _like(
        block, block.data.transpose(0, *(1 + axis for axis in order))
    )
    Builder.create_gather = lambda _, block, indices, axis: _like(
        block, np.take_along_axis(block.data, indices.data, 1 + axis)
    )
    Builder.create_cat, Builder.create_join, Builder.create_advance = _cat, _join, _advance
    interpreter.BlockPointerHandle.materialize_pointers = lambda self, checked_axes: _window(
        self, self.offsets, checked_axes
    )
    interpreter.TensorDescHandle.materialize_pointers = _described_window

    rare = "histogram print make_tensor_descriptor descriptor_gather descriptor_scatter".split()  # noqa: SIM905
    replace(Builder, *(f"create_{name}" for name in rare))(_for_one_program)
    tl.tensor.__index__ = lambda self: int(batches.agreed(self.handle.data))
    tl.tensor.__repr__ = tl.tensor.__str__ = _shown
