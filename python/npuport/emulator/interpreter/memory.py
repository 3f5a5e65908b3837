"""Loads, stores and atomics, each checked against the tensor that its pointer came from.

The interpreter checks nothing, and a bad index kills the process. Here such a lane is reported and
masked, and the kernel goes on: an accelerator seldom stops at one either.
"""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import interpreter as native
from triton.runtime import interpreter

from . import batches, running
from .patching import Builder, Function, Handle, replace, with_axes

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


class _Access:
    """The lanes of a load or a store that are not masked, less those that leave their memory."""

    def __init__(self, pointers: Any, mask: Any, verb: str, *operands: Any) -> None:
        launch, dtype = running.launch(), pointers.get_element_ty()
        launch.check_dtype(dtype)
        self.kind = interpreter._get_np_dtype(dtype)
        self._origin = pointers.attr.get(_ORIGIN)
        mask = mask.data if isinstance(mask, Handle) else mask
        programs = max(map(len, (pointers.data, mask, *operands)))
        self.shape = programs, *pointers.data.shape[1:]
        self._lanes = None if mask.all() else self._spread(mask)
        self.addresses = self.of_lanes(pointers.data)
        self._cells = self._in_storage()
        if self._cells is None and self.addresses.size:
            stray = _stray(self.addresses, self.kind.itemsize, self._origin)
            if stray is not None:
                self._mask_out(stray, verb)

    @property
    def lanes(self) -> Any:
        return np.ones(self.shape, bool) if self._lanes is None else self._lanes

    def of_lanes(self, data: Any) -> Any:
        data = self._spread(data)
        return data.ravel() if self._lanes is None else data[self._lanes]

    def as_block(self, values: Any, others: Any = None) -> Any:
        """The reverse of `of_lanes`."""
        if self._lanes is None:
            return values.reshape(self.shape)
        block = np.empty(self.shape, self.kind)
        block[...] = 0 if others is None else with_axes(others, block.ndim)
        block[self._lanes] = values
        return block

    def read(self) -> Any:
        if self._cells is not None:
            storage, indices = self._cells
            return storage.take(indices).view(self.kind)
        return _read(self.addresses, self.kind)

    def write(self, values: Any) -> None:
        if self._cells is not None:
            storage, indices = self._cells
            storage[indices] = values.view(storage.dtype)
        else:
            _write(self.addresses, values)

    def prepare_undo(self) -> None:
        if (batch := batches.current).undo is not None:
            addresses, before = self.addresses, self.read()
            batch.record_write(addresses.size, lambda: _write(addresses, before))

    def _spread(self, data: Any) -> Any:
        if data.shape == self.shape:
            return data
        return np.broadcast_to(with_axes(data, len(self.shape)), self.shape)

    def _in_storage(self) -> tuple[Any, Any] | None:
        """The storage as an array, and the lanes' indices, if all are aligned and inside it."""
        if not self._origin or not self.addresses.size:
            return None
        start, size = self._origin.addresses.start, self.kind.itemsize
        count, offsets = len(self._origin.addresses) // size, self.addresses - np.uint64(start)
        if (start | int(np.bitwise_or.reduce(offsets))) % size or offsets.max() >= count * size:
            return None
        offsets >>= np.uint64(size.bit_length() - 1)
        layout = {"data": (start, False), "shape": (count,), "typestr": f"u{size}", "version": 3}
        return np.asarray(SimpleNamespace(__array_interface__=layout)), offsets.view(np.int64)

    def _mask_out(self, stray: Any, verb: str) -> None:
        launch, size, kept = running.launch(), self.kind.itemsize, self.lanes.copy()
        where = "memory that is not allocated on the device"
        if origin := self._origin:
            first = int(self.addresses[stray][:1].view(np.int64)[0])
            element, count = (first - origin.addresses.start) // size, len(origin.addresses) // size
            where = f"element {element} of `{origin.name}`, which has {count}"
        program = batches.current.program(np.nonzero(kept)[0][stray][0])
        detail = f"{launch.name}: program {program} {verb} {where}."
        launch.device.report("kernel-out-of-bounds", detail=detail)
        kept[self.lanes] = ~stray
        self._lanes, self.addresses = kept, self.addresses[~stray]


def _read(addresses: Any, kind: Any) -> Any:
    return native.load(
        addresses, np.ones(addresses.size, bool), np.zeros(addresses.size, kind), kind
    )


def _write(addresses: Any, values: Any) -> None:
    native.store(addresses, values, np.ones(addresses.size, bool))


def _dense(block: Any) -> Any:
    """Triton's native atomics ignore an array's strides."""
    return Handle(np.ascontiguousarray(block.data), block.dtype)


def _atomic_access(pointers: Any, mask: Any) -> _Access:
    batches.one_at_a_time()
    access = _Access(pointers, mask, "writes")
    access.prepare_undo()
    return access


def _add_one_by_one(access: _Access, values: Any) -> Any:
    """An atomic sum in 16 bits. Each round takes one lane for each address."""
    addresses, addends = access.addresses, access.of_lanes(values.data)
    before, left = np.zeros_like(addends), np.arange(addresses.size)
    while left.size:
        firsts = np.unique(addresses[left], return_index=True)[1]
        now = left[firsts]
        before[now] = _read(addresses[now], access.kind)
        _write(addresses[now], before[now] + addends[now])
        left = np.delete(left, firsts)
    return Handle(access.as_block(before), values.dtype.scalar)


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


def _load(
    self: Any,
    pointers: Any,
    mask: Any,
    other: Any,
    cache_modifier: object,
    eviction_policy: object,
    is_volatile: bool,
) -> Any:
    if is_volatile:
        batches.one_at_a_time()
    others = [] if other is None else [other.data]
    access = _Access(pointers, mask, "reads", *others)
    block, launch = access.as_block(access.read(), *others), running.launch()
    launch.largest_tile = max(launch.largest_tile, block.nbytes // len(block))
    return Handle(block, pointers.get_element_ty())


def _store(self: Any, pointers: Any, value: Any, mask: Any, *hints: object) -> None:
    access = _Access(pointers, mask, "writes", value.data)
    access.prepare_undo()
    access.write(access.of_lanes(value.data).astype(access.kind, copy=False))


def install() -> None:
    _keep_origins()
    Builder.create_masked_load, Builder.create_masked_store = _load, _store

    @replace(Builder, "create_atomic_rmw")
    def update(original: Function, self: Any, kind: Any, pointers: Any, *rest: Any) -> Any:
        values, mask, *ordering = rest
        access = _atomic_access(pointers, mask)
        if values.dtype.scalar in (tl.float16, tl.bfloat16) and kind.name == "FADD":
            return _add_one_by_one(access, values)
        lanes = Handle(access.lanes, tl.int1)
        return original(self, kind, *map(_dense, (pointers, values, lanes)), *ordering)

    @replace(Builder, "create_atomic_cas")
    def swap(original: Function, self: Any, pointers: Any, *rest: Any) -> Any:
        if not _atomic_access(pointers, np.ones(1, bool)).lanes.all():
            raise IndexError("tl.atomic_cas is out of bounds")  # A lock would spin for ever.
        return original(self, *map(_dense, (pointers, *rest[:2])), *rest[2:])
