"""What triton-ascend adds to Triton's language, and what it takes away."""

import contextlib
import dataclasses
import os
from typing import Any

import numpy as np
import triton
import triton.language as tl

from . import running
from .libdevice import FUNCTIONS
from .patching import (
    Function,
    Handle,
    builder,
    new_module,
    plain,
    replace,
    semantic,
    tensor_of,
    with_axes,
)

# These also take 16 bits there (triton-ascend 3.2.0, triton_patch/language/math.py).
_IN_16_BITS = "ceil cos erf exp exp2 floor log log2 rsqrt sin sqrt sqrt_rn tanh".split()  # noqa: SIM905
_IN_MATH = """atan atan2 finitef fmod ilogb isfinited isinf isnan ldexp log1p pow reciprocal relu
    rint round tan trunc""".split()  # noqa: SIM905


def runs_any_grid() -> bool:
    """Whether the compiler is told to fold a grid of any size onto the chip's cores."""
    return os.environ.get("TRITON_ALL_BLOCKS_PARALLEL", "").lower() in ("true", "1")


def _window(offsets: Any, sizes: Any, strides: Any) -> tuple[slice, ...]:
    sides = zip(*(map(_number, each) for each in (offsets, sizes, strides)), strict=True)
    return slice(None), *(slice(start, start + size * step, step) for start, size, step in sides)


def _number(value: Any) -> int:
    return int(value.__index__())


def extract_slice(ful: Any, offsets: Any, sizes: Any, strides: Any) -> Any:
    """Kernels take a last slice that runs past the block, and mask the rest when they store it."""
    part = ful.handle.data[_window(offsets, sizes, strides)]
    undefined = np.nan if ful.dtype.is_floating() else -1
    whole = np.full((len(part), *map(_number, sizes)), np.array(undefined).astype(part.dtype))
    whole[tuple(map(slice, part.shape))] = part
    return tensor_of(whole, ful.dtype)


def insert_slice(ful: Any, sub: Any, offsets: Any, sizes: Any, strides: Any) -> Any:
    whole, part = ful.handle.data, sub.handle.data
    whole = np.broadcast_to(whole, (max(len(whole), len(part)), *whole.shape[1:])).copy()
    whole[_window(offsets, sizes, strides)] = with_axes(part, whole.ndim)
    return tensor_of(whole, ful.dtype)


def get_element(src: Any, indice: Any) -> Any:
    return tensor_of(src.handle.data[:, *map(_number, indice)], src.dtype)


def compile_hint(*args: object, **kwargs: object) -> None:
    """It steers the compiler, and changes no result."""


def multibuffer(src: Any, size: int) -> None:
    """Likewise."""


def scope(**hints: object) -> contextlib.nullcontext[None]:
    """Likewise."""
    return contextlib.nullcontext()


def sort(ptr: Any, dim: int = -1, descending: bool = False) -> Any:
    """Unlike Triton's own, it takes a side of any length."""
    axis = 1 + plain(dim) % len(ptr.shape)
    values = ptr.to(tl.float32) if ptr.dtype.is_bf16() else ptr
    ordered = np.sort(values.handle.data, axis)
    ordered = np.flip(ordered, axis).copy() if plain(descending) else ordered
    return tensor_of(ordered, values.dtype).to(ptr.dtype)


def parallel(*bounds: Any, **hints: object) -> Any:
    return tl.range(*bounds)


def _arange(start: int, end: int, ret_ty: object = None) -> Any:
    """A block's sides need not be powers of two."""
    if not isinstance(start, int) or not isinstance(end, int) or end <= start:
        raise ValueError("arange's arguments must be of type tl.constexpr, and in order")
    return tensor_of(np.arange(start, end)[None], tl.int32)


def _dot(original: Function, *args: Any, **options: Any) -> Any:
    options.update(zip(("input_precision", "allow_tf32"), args[3:5], strict=False))
    precision = plain(options.pop("input_precision", None))
    if plain(options.pop("allow_tf32", None)) or precision not in (None, "ieee", "hf32"):
        running.launch().unsupported("tf32")
    options.update(zip(("max_num_imprecise_acc", "out_dtype"), args[5:], strict=False))
    return original(*args[:3], **options)


def _load(original: Function, *args: Any, care_padding: bool = True, **options: Any) -> Any:
    return original(*args, **options)


def _cast(original: Function, block: Any, dtype: Any, *args: Any, **options: Any) -> Any:
    mode = plain(options.pop("overflow_mode", None))
    if mode not in (None, "trunc", "saturate"):
        raise ValueError(f"overflow_mode is 'trunc' or 'saturate', not {mode!r}")
    result = original(block, dtype, *args, **options)
    if mode == "saturate" and result.dtype.is_int():
        least, most = result.dtype.get_int_min_value(), result.dtype.get_int_max_value()
        given, data = block.handle.data.astype(np.float64), result.handle.data.copy()
        data[given < least], data[given > most] = least, most
        return tl.tensor(Handle(data, result.handle.dtype), result.type)
    return result


def _on_any_dtype(join: Function) -> Function:
    """`and` and `or` there compare a number with zero, where Triton takes only truth values."""
    return lambda *sides: join(*(side if side.dtype.is_int1() else side != 0 for side in sides))


def _with_nan(extreme: Any) -> Function:
    """tl.max and tl.min there can be told to keep a NaN, and torch_npu's kernels do so."""

    def reduce(block: Any, *args: Any, propagate_nan: bool = False, **options: Any) -> Any:
        result = extreme(block, *args, **options)
        if not plain(propagate_nan) or not isinstance(result, tl.tensor):
            return result
        if not result.dtype.is_floating():
            return result
        has_nan = tl.sum((block != block).to(tl.int32), *args[:1], **options) > 0
        return tl.where(has_nan, float("nan"), result)

    reduce.__name__, reduce.__module__ = extreme.__name__, "triton.language"
    return reduce


@dataclasses.dataclass(frozen=True)
class NPUOptions:
    """The options of a compilation. None changes a result."""


def install() -> None:
    triton._utils.is_power_of_two = lambda side: side > 0
    semantic.arange = _arange
    semantic.logical_and = _on_any_dtype(semantic.logical_and)
    semantic.logical_or = _on_any_dtype(semantic.logical_or)
    builder.options = dataclasses.replace(builder.options, default_dot_input_precision="ieee")
    replace(tl, "dot")(_dot)
    replace(tl, "load")(_load)
    for owner in (tl, tl.tensor):
        replace(owner, "cast")(_cast)
    tl.max, tl.min = _with_nan(tl.max), _with_nan(tl.min)
    for name in _IN_16_BITS:
        for owner in (tl, tl.math, tl.tensor):
            setattr(owner, name, FUNCTIONS[name])
    vars(tl.math).update({name: FUNCTIONS[name] for name in _IN_MATH})

    functions = (extract_slice, insert_slice, get_element, compile_hint, multibuffer, parallel)
    for function in functions:
        function.__module__ = "triton.language"
    extension = {function.__name__: function for function in functions}
    # Release 3.2.0 has these in `tl` and `extra.ascend`, and later ones in `extra.cann`.
    vars(tl).update(extension)
    for package in ("ascend", "cann"):
        new_module(f"triton.language.extra.{package}")
        new_module(f"triton.language.extra.{package}.libdevice", **FUNCTIONS)
    new_module("triton.language.extra.cann.extension", sort=sort, scope=scope, **extension)

    new_module("triton.backends.ascend")
    new_module("triton.backends.ascend.compiler", NPUOptions=NPUOptions)
    new_module("triton.backends.ascend.utils", _is_auto_map_parallel_blocks_enabled=runs_any_grid)
