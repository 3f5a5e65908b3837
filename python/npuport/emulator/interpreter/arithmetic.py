"""Repairs to the interpreter's arithmetic.

It keeps bfloat16 and float8 as integers, and computes on their bits. Here they are numpy dtypes.
"""

import dataclasses
from typing import Any

import ml_dtypes
import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime import interpreter

from . import running
from .patching import Builder, Function, Handle, builder, replace, widened

_FLOATS = {
    "bf16": ml_dtypes.bfloat16,
    "fp8e5": ml_dtypes.float8_e5m2,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5b16": ml_dtypes.float8_e5m2fnuz,
}
_ADDRESS = np.dtype(np.uint64)


def _towards_zero(exact: Any, nearest: Any) -> Any:
    bits = nearest.view(f"uint{8 * nearest.itemsize}")
    too_far = np.abs(nearest.astype(exact.dtype)) > np.abs(exact)
    return (bits - too_far.astype(bits.dtype)).view(nearest.dtype)


def _cast(self: Any, source: Any, to: Any, rounding: Any = None) -> Any:
    to = to.scalar
    running.launch().check_dtype(to)
    data, kind = widened(source.data), interpreter._get_np_dtype(to)
    if to.is_fp8():  # Accelerators saturate, where ml_dtypes gives NaN.
        largest = float(ml_dtypes.finfo(kind).max)
        data = np.clip(data, -largest, largest)
    result = data.astype(kind)
    return Handle(_towards_zero(data, result) if rounding == ir.ROUNDING_MODE.RTZ else result, to)


def _binary(self: Any, left: Any, right: Any, operation: Function) -> Any:
    result = operation(left.data, right.data)
    if result.dtype == np.bool_:  # The interpreter gives a comparison its operands' type.
        return Handle(result, tl.int1)
    dtype = left.dtype.scalar
    return Handle(result.astype(interpreter._get_np_dtype(dtype), copy=False), dtype)


def _dot(self: Any, a: Any, b: Any, sums: Any, *precision: object) -> Any:
    running.launch().uses_cube = True
    total = widened(sums.data)
    left, right = (np.ascontiguousarray(each.data, total.dtype) for each in (a, b))
    product = np.matmul(left, right)
    return Handle((product + total).astype(sums.data.dtype), sums.dtype.scalar)


def _fused_multiply_add(self: Any, x: Any, y: Any, z: Any) -> Any:
    exact = x.data.astype(np.float64) * y.data.astype(np.float64) + z.data.astype(np.float64)
    return Handle(exact.astype(z.data.dtype), z.dtype.scalar)


def install() -> None:
    known = {name: np.dtype(kind) for name, kind in _FLOATS.items()}

    @replace(interpreter, "_get_np_dtype")
    def numpy_dtype(original: Function, dtype: Any) -> Any:
        dtype = dtype.scalar
        if isinstance(dtype, tl.pointer_type):
            return _ADDRESS
        if dtype.name not in known:
            known[dtype.name] = original(dtype)
        return known[dtype.name]

    Builder.cast_impl = Builder.create_fp_to_fp = _cast
    Builder.binary_op = _binary
    Builder.create_dot = _dot
    Builder.create_fma = _fused_multiply_add
    Builder.get_bf16 = lambda self, value: Handle(np.array([value], known["bf16"]), tl.bfloat16)
    # tl.maximum and tl.minimum pass over a NaN, unless they are told to keep it.
    Builder.create_maxnumf = lambda self, a, b: self.binary_op(a, b, np.fmax)
    Builder.create_minnumf = lambda self, a, b: self.binary_op(a, b, np.fmin)
    # Two slow checks. Only a debug build reads the first, and the second is a self-test.
    builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)
    Handle.__post_init__ = lambda self: None
