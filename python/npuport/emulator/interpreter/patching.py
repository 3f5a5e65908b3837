"""Replacing Triton's functions, and making its values."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import triton.language as tl
from triton.runtime import interpreter

Function = Callable[..., Any]

Builder = interpreter.InterpreterBuilder
Handle = interpreter.TensorHandle
builder = interpreter.interpreter_builder
semantic = interpreter.interpreter_semantic


def replace(owner: object, *names: str) -> Callable[[Function], Function]:
    """Decorate what takes the place of these attributes. It gets the original first."""

    def install(replacement: Function) -> Function:
        def bound(original: Function) -> Function:
            @functools.wraps(original)
            def patched(*args: Any, **kwargs: Any) -> Any:
                return replacement(original, *args, **kwargs)

            return patched

        for name in names:
            setattr(owner, name, bound(getattr(owner, name)))
        return replacement

    return install


def new_module(name: str, /, **members: object) -> ModuleType:
    """A package that can be imported by `name`. Its parent must be there."""
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __path__=[])
    parent, _, last = name.rpartition(".")
    setattr(sys.modules[parent], last, module)
    return module


def plain(value: Any) -> Any:
    """A compile-time value as Python has it."""
    return value.value if isinstance(value, tl.constexpr) else value


def tensor_of(data: Any, dtype: Any) -> Any:
    """`data`'s first axis is over a batch's programs. It is a scalar if that is the only one."""
    handle = Handle(data.astype(interpreter._get_np_dtype(dtype), copy=False), dtype)
    return tl.tensor(handle, tl.block_type(dtype, list(data.shape[1:])) if data.ndim > 1 else dtype)


def with_axes(data: Any, count: int) -> Any:
    """Broadcasting adds a block's new axes in front, which is after the axis of programs."""
    missing = count - data.ndim
    return data[(slice(None),) + (None,) * missing] if missing else data


def widened(data: Any) -> Any:
    """Floats of under 32 bits as float32, in which accelerators sum them."""
    return data.astype("float32") if data.dtype.kind not in "biu" and data.itemsize < 4 else data
