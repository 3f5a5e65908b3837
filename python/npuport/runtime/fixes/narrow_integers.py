"""Some operators take no integers narrower than 32 bits. A cast there and back loses nothing."""

from __future__ import annotations

import functools
from typing import Any

import torch

from .kernels import _around_kernel
from .switch import _fix

_WIDENED = (
    *("addcmul", "fmod.Scalar", "fmod_.Scalar", "gcd", "max.dim", "min.dim", "neg", "neg_", "relu"),
    *("index_fill.int_Scalar", "index_fill_.int_Scalar", "index_fill.int_Tensor", "relu_", "roll"),
    *("index_fill_.int_Tensor", "remainder.Scalar", "remainder_.Scalar", "sgn", "sign", "sign_"),
)


def _in_int64(name: str, kernel: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    if x.device.type != "npu" or x.dtype not in (torch.int8, torch.uint8, torch.int16):
        return kernel(x, *args, **kwargs)
    # With a wider or a real operand, the result has that one's dtype.
    operands = (y for y in args if isinstance(y, (torch.Tensor, float)))
    if "index_fill" not in name and any(torch.result_type(x, y) != x.dtype for y in operands):
        return kernel(x, *args, **kwargs)
    wide = (y.long() if getattr(y, "dtype", None) == x.dtype else y for y in (x, *args))
    result = kernel(*wide, **kwargs)
    if isinstance(result, tuple):
        return result[0].to(x.dtype), result[1]
    return x.copy_(result) if name.partition(".")[0].endswith("_") else result.to(x.dtype)


@_fix("narrow-integers")
def _fix_narrow_integers() -> None:
    for name in _WIDENED:
        _around_kernel(name, functools.partial(_in_int64, name))
