"""Kernels that a fix puts into torch's dispatcher, where they reach every caller."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import torch

_LIBRARIES: list[Any] = []  # A kernel lasts as long as the library that registered it.
_AROUND: dict[str, list[Any]] = {}  # Two fixes may have a part in one operator.


def _set_kernel(name: str, kernel: Any, key: str, **options: Any) -> None:
    library: Any = torch.library.Library("aten", "IMPL")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns that torch_npu's kernel is replaced.
            library.impl(name, kernel, key, **options)
    except RuntimeError as error:
        if "already a kernel registered" not in str(error):  # By another copy of this file.
            raise
    _LIBRARIES.append(library)


def _around_kernel(name: str, around: Any) -> None:
    """`around` gets the device's own kernel, and then the arguments. It needs torch 2.4."""
    base, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, base), overload or "default")
    below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
    arguments = enumerate(operator._schema.arguments)
    operands = [position for position, one in arguments if isinstance(one.type, torch.TensorType)]
    layers = _AROUND.setdefault(name, [])
    layers.append(around)

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(operator.redispatch, keys & below)
        for layer in layers:
            call = functools.partial(layer, call)
        with torch._C.DisableTorchFunction():
            return call(*_numbers_as_tensors(args, operands), **kwargs)

    if len(layers) == 1 and hasattr(operator, "redispatch"):
        _set_kernel(name, kernel, "BackendSelect", with_keyset=True)


def _numbers_as_tensors(args: Any, operands: list[int]) -> Any:
    """C++ hands on the 2 of `x % 2` as a tensor. Python gets a number, and cannot pass that on."""
    for position in operands:
        if position < len(args) and isinstance(args[position], (int, float, complex)):
            other = next(filter(torch.is_tensor, args), args[position])
            number = torch.tensor(args[position], dtype=torch.result_type(other, args[position]))
            args = *args[:position], number, *args[position + 1 :]
    return args
