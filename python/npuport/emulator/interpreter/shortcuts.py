"""Spares each program the work on types that an earlier one has done, which is most of its time.

An operator goes through Triton once for each pair of operand types. What that came to, one numpy
function on one dtype, is then repeated. So are plain loads and stores, and `tl.where`.
"""

from typing import Any

import numpy as np
import triton.language as tl

from . import batches
from .patching import Builder, Function, Handle, builder, plain, replace, semantic, with_axes

_REFLECTED = ("add", "sub", "mul", "truediv", "mod", "and", "or", "xor", "lshift")
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_MOST_REMEMBERED = 100_000
_EVERY_LANE = np.ones(1, bool)

# The operation and the operands of each binary step that the builder has made for one operator.
_steps: list[tuple[Any, Any, Any]] = []


def _remember(known: dict[Any, Any], key: object, value: Any) -> Any:
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    known[key] = value
    return value


def _repeating(step: tuple[Any, Any, Any], result: Any, is_reflected: bool, other: Any) -> Function:
    operation, *operands = step
    kind, dtype, result_kind = operands[0].data.dtype, result.handle.dtype, result.handle.data.dtype
    constant = None if isinstance(other, tl.tensor) else operands[not is_reflected].data.flat[:1]
    result_type, axes = result.type, result.handle.data.ndim

    def repeat(self: Any, other: Any) -> Any:
        mine, theirs = with_axes(self.handle.data, axes).astype(kind, copy=False), constant
        if constant is None:
            theirs = with_axes(other.handle.data, axes).astype(kind, copy=False)
        data = operation(theirs, mine) if is_reflected else operation(mine, theirs)
        return tl.tensor(Handle(data.astype(result_kind, copy=False), dtype), result_type)

    return repeat


def _advancing(result: Any) -> Function:
    """A pointer plus offsets."""
    size = np.uint64(max(result.dtype.element_ty.primitive_bitwidth // 8, 1))
    result_type, axes = result.type, result.handle.data.ndim

    def advance(self: Any, other: Any) -> Any:
        pointers = self.handle
        steps = other.handle.data if isinstance(other, tl.tensor) else np.array([plain(other)])
        distances = with_axes(steps, axes).astype(np.int64).view(np.uint64)  # The quicker cast.
        distances *= size
        data = with_axes(pointers.data, axes) + distances
        return tl.tensor(Handle(data, pointers.dtype, dict(pointers.attr)), result_type)

    return advance


def _kind(value: Any) -> str:
    """All that Triton's treatment of an operand depends on."""
    return value.type.name if isinstance(value, tl.tensor) else repr(plain(value))


def _shorten(name: str, is_reflected: bool) -> None:
    known: dict[Any, Function] = {}

    @replace(tl.tensor, f"__{'r' * is_reflected}{name}__")
    def operate(original: Function, self: Any, other: Any, _semantic: object = None) -> Any:
        key = self.type.name, _kind(other)
        if shortcut := known.get(key):
            return shortcut(self, other)
        _steps.clear()
        result = original(self, other)
        if not result.dtype.is_ptr():
            if len(_steps) == 1:
                _remember(known, key, _repeating(_steps[0], result, is_reflected, other))
        elif name == "add" and self.dtype.is_ptr():
            _remember(known, key, _advancing(result))
        return result


def _is_plain(pointer: Any, mask: Any, block: Any) -> bool:
    """Whether `block` moves through these pointers with no conversion, and they are not widened."""
    return (
        isinstance(pointer.handle, Handle)
        and isinstance(mask, tl.tensor | None)
        and isinstance(block, tl.tensor)
        and block.dtype == pointer.dtype.element_ty != tl.int1
        and block.handle.data.shape[1:] == pointer.handle.data.shape[1:]
    )


def _lanes(mask: Any) -> Any:
    return mask.handle if isinstance(mask, tl.tensor) else _EVERY_LANE


def _shorten_accesses() -> None:
    loads: dict[Any, tuple[Any, Any]] = {}
    stores: dict[Any, bool] = {}

    @replace(tl, "load")
    def load(
        original: Function, pointer: Any, mask: Any = None, other: Any = None, *rest: Any, **by: Any
    ) -> Any:
        if rest or by or isinstance(other, tl.tensor):
            return original(pointer, mask, other, *rest, **by)
        key = _kind(pointer), _kind(mask), _kind(other)
        if known := loads.get(key):
            result_type, padding = known
            data = builder.create_masked_load(pointer.handle, _lanes(mask), padding, *[None] * 3)
            return tl.tensor(data, result_type)
        result = original(pointer, mask, other)
        if _is_plain(pointer, mask, result):
            padding = None
            if plain(other) is not None:
                padding = semantic.cast(semantic.to_tensor(plain(other)), result.dtype).handle
            _remember(loads, key, (result.type, padding))
        return result

    @replace(tl, "store")
    def store(
        original: Function, pointer: Any, value: Any, mask: Any = None, *rest: Any, **by: Any
    ) -> None:
        key = _kind(pointer), _kind(value), _kind(mask)
        if key in stores and not rest and not by:
            builder.create_masked_store(pointer.handle, value.handle, _lanes(mask))
            return
        original(pointer, value, mask, *rest, **by)
        if _is_plain(pointer, mask, value):
            _remember(stores, key, True)


def _shorten_where() -> None:
    known: dict[Any, tuple[Any, Any, list[Any]]] = {}

    @replace(tl, "where")
    def where(original: Function, condition: Any, x: Any, y: Any, **by: Any) -> Any:
        key = _kind(condition), _kind(x), _kind(y)
        if key in known:
            result_type, dtype, constants = known[key]
            first = x.handle.data if constants[0] is None else constants[0]
            second = y.handle.data if constants[1] is None else constants[1]
            operands = condition.handle.data, first, second
            axes = max(each.ndim for each in operands)
            data = np.where(*(with_axes(each, axes) for each in operands))
            return tl.tensor(Handle(data, dtype), result_type)
        result = original(condition, x, y, **by)
        tensors = [each for each in (x, y) if isinstance(each, tl.tensor)]
        is_alike = all(each.dtype == result.dtype for each in tensors)
        if isinstance(condition, tl.tensor) and is_alike and not result.dtype.is_ptr():
            constants = [
                None
                if isinstance(each, tl.tensor)
                else semantic.scalar_constant(plain(each), result.dtype).handle.data
                for each in (x, y)
            ]
            _remember(known, key, (result.type, result.dtype, constants))
        return result


def _share_types() -> None:
    """A type's and a tensor's attributes follow from its element type and its shape.

    Every value is made here, so this also finds the largest.
    """
    blocks: dict[Any, dict[str, Any]] = {}
    tensors: dict[str, dict[str, Any]] = {}
    make_block, make_tensor = tl.block_type.__init__, tl.tensor.__init__

    def block(self: Any, element_ty: Any, shape: Any) -> None:
        key = element_ty.name, *map(plain, shape)
        if (attributes := blocks.get(key)) is None:
            make_block(self, element_ty, shape)
            attributes = _remember(blocks, key, dict(vars(self)))
        vars(self).update(attributes)

    def tensor(self: Any, handle: Any, type: Any) -> None:
        if (attributes := tensors.get(type.name)) is None:
            make_tensor(self, None, type)
            attributes = _remember(tensors, type.name, dict(vars(self)))
        vars(self).update(attributes, handle=handle)
        if self.numel.value > batches.current.largest_block:
            batches.current.largest_block = self.numel.value

    tl.block_type.__init__, tl.tensor.__init__ = block, tensor


def install() -> None:
    @replace(Builder, "binary_op")
    def note(original: Function, self: Any, left: Any, right: Any, operation: Any) -> Any:
        del _steps[:-1]  # Two are enough to tell that there was more than one.
        _steps.append((operation, left, right))
        return original(self, left, right, operation)

    _share_types()
    _shorten_accesses()
    _shorten_where()
    for name in (*_REFLECTED, *_COMPARISONS):
        _shorten(name, is_reflected=False)
    for name in _REFLECTED:
        _shorten(name, is_reflected=True)
