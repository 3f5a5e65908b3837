"""Loads, stores and atomics, each checked against the tensor that its pointer came from.

The interpreter checks nothing, and a bad index kills the process. Here such a lane is reported and
masked, and the kernel goes on: an accelerator seldom stops at one either.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import interpreter as native
from triton.runtime import interpreter

from . import running
from .patching import Builder, Function, Handle, builder, replace

_ORIGIN = "tensor"


@dataclass(frozen=True)
class Origin:
    """The storage of a kernel's argument."""

    name: str
    addresses: range


def pointer(address: int, dtype: Any, origin: Origin | None) -> Any:
    return tl.tensor(Handle(np.array([address], np.uint64), dtype, {_ORIGIN: origin}), dtype)


def _stray(addresses: Any, size: int, origin: Origin | None) -> Any:
    """Which of the addresses are outside their memory. None if there is no such address."""

    def outside(allowed: range) -> Any:
        return (addresses < allowed.start) | (addresses > max(allowed.stop - size, 0))

    if origin:
        allowed = origin.addresses
        is_inside = allowed.start <= addresses.min() and int(addresses.max()) + size <= allowed.stop
        return None if is_inside else outside(allowed)
    # The kernel made these from numbers, as with a table of pointers.
    stray = np.ones(addresses.shape, bool)
    unknown = stray.copy()
    while unknown.any():
        first = addresses[unknown].min()
        stray &= outside(running.launch().device.allocation(int(first)))
        unknown &= stray & (addresses != first)
    return stray if stray.any() else None


def _checked(pointers: Any, mask: Any, verb: str) -> Any:
    """`mask` as an array, less the lanes that leave their memory."""
    launch, dtype = running.launch(), pointers.get_element_ty()
    launch.check_dtype(dtype)
    lanes = mask.data if isinstance(mask, Handle) else mask
    if lanes.shape != pointers.data.shape:
        lanes = np.full(pointers.data.shape, lanes)
    addresses, size = pointers.data[lanes], interpreter._get_np_dtype(dtype).itemsize
    origin = pointers.attr.get(_ORIGIN)
    if not addresses.size or (stray := _stray(addresses, size, origin)) is None:
        return lanes
    where = "memory that is not allocated on the device"
    if origin:
        element = (int(addresses[stray][:1].view(np.int64)[0]) - origin.addresses.start) // size
        where = f"element {element} of `{origin.name}`, which has {len(origin.addresses) // size}"
    detail = f"{launch.name}: program {builder.grid_idx} {verb} {where}."
    launch.device.report("kernel-out-of-bounds", detail=detail)
    kept = lanes.copy()
    kept[lanes] = ~stray
    return kept


def _read(pointers: Any, lanes: Any) -> Any:
    kind = interpreter._get_np_dtype(pointers.get_element_ty())
    return native.load(pointers.data, lanes, np.zeros(lanes.shape, kind), kind)


def _to_write(pointers: Any, mask: Any) -> Any:
    lanes = _checked(pointers, mask, "writes")
    if (undo := running.launch().undo) is not None:
        before = _read(pointers, lanes)
        undo.append(lambda: native.store(pointers.data, before, lanes))
    return lanes


def _add_one_by_one(pointers: Any, values: Any, lanes: Any) -> Any:
    """An atomic sum in 16 bits. Each round takes one lane for each address."""
    addresses, addends = pointers.data.ravel(), values.data.ravel()
    before, left = np.zeros_like(addends), np.flatnonzero(lanes)
    while left.size:
        firsts = np.unique(addresses[left], return_index=True)[1]
        now, every = left[firsts], np.ones(firsts.size, bool)
        before[now] = _read(Handle(addresses[now], pointers.dtype), every)
        native.store(addresses[now], before[now] + addends[now], every)
        left = np.delete(left, firsts)
    return Handle(before.reshape(values.data.shape), values.dtype.scalar)


def _keep_origins() -> None:
    def keeping(position: int) -> Function:
        def derive(original: Function, self: Any, *args: Any) -> Any:
            result = original(self, *args)
            if _ORIGIN in args[position].attr and result.dtype.scalar.is_ptr():
                result.attr[_ORIGIN] = args[position].attr[_ORIGIN]
            return result

        return derive

    shaping = ("addptr", "bitcast", "broadcast", "expand_dims", "reshape", "trans")
    replace(Builder, *(f"create_{name}" for name in shaping))(keeping(0))
    replace(Builder, "create_splat")(keeping(1))

    def materialize(original: Function, self: Any, *args: Any) -> Any:
        pointers, lanes = original(self, *args)
        pointers.attr.update(self.base.attr)
        return pointers, lanes

    for block in (interpreter.BlockPointerHandle, interpreter.TensorDescHandle):
        replace(block, "materialize_pointers")(materialize)


def install() -> None:
    _keep_origins()

    @replace(Builder, "create_masked_load")
    def load(original: Function, self: Any, pointers: Any, mask: Any, *rest: Any, **by: Any) -> Any:
        lanes = Handle(_checked(pointers, mask, "reads"), tl.int1)
        result = original(self, pointers, lanes, *rest, **by)
        launch = running.launch()
        launch.largest_tile = max(launch.largest_tile, result.data.nbytes)
        return result

    @replace(Builder, "create_masked_store")
    def store(_: Function, self: Any, pointers: Any, value: Any, mask: Any, *hints: Any) -> None:
        # The native store copies as many bytes as the value's array has for each element.
        data = value.data.astype(interpreter._get_np_dtype(pointers.get_element_ty()), copy=False)
        native.store(pointers.data, data, _to_write(pointers, mask))

    @replace(Builder, "create_atomic_rmw")
    def update(original: Function, self: Any, kind: Any, pointers: Any, *rest: Any) -> Any:
        values, mask, *ordering = rest
        lanes = _to_write(pointers, mask)
        if values.dtype.scalar in (tl.float16, tl.bfloat16) and kind.name == "FADD":
            return _add_one_by_one(pointers, values, lanes)
        return original(self, kind, pointers, values, Handle(lanes, tl.int1), *ordering)

    @replace(Builder, "create_atomic_cas")
    def swap(original: Function, self: Any, pointers: Any, *rest: Any) -> Any:
        if not _to_write(pointers, np.True_).all():
            raise IndexError("tl.atomic_cas is out of bounds")  # A lock would spin for ever.
        return original(self, pointers, *rest)
