"""An NPU holds float64, but most operators reject it, and a cast to it gives float32."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_map

from .kernels import _around_kernel, _set_kernel
from .switch import _fix

_WIDE = (torch.float64, torch.complex128)
# These take float64 on the device, or are about a tensor's memory.
_KEPT_ON_DEVICE = (
    *("add", "sub", "mul", "div", "fill", "zero", "copy", "clone", "contiguous", "set", "resize"),
    *("resize_as", "is_set_to", "as_strided", "_local_scalar_dense", "record_stream", "to"),
)


def _is_wide(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        # Beside a narrower tensor, a number on the host does not widen the result.
        return value.dtype in _WIDE and (value.dim() > 0 or not value.is_cpu)
    if isinstance(value, (list, tuple)):
        return any(map(_is_wide, value))
    return value is torch.float64 or value is torch.complex128


def _matmul_backward(grad: Any, left: Any, right: Any, wanted: Any) -> Any:
    """torch has no such kernel for a CPU."""
    rows = left[None] if left.dim() == 1 else left
    columns = right[:, None] if right.dim() == 1 else right
    grad = grad.unsqueeze(-1) if right.dim() == 1 else grad
    grad = grad.unsqueeze(-2) if left.dim() == 1 else grad
    return (
        (grad @ columns.mH).sum_to_size(rows.shape).reshape(left.shape) if wanted[0] else None,
        (rows.mH @ grad).sum_to_size(columns.shape).reshape(right.shape) if wanted[1] else None,
    )


def _wide_on_host(operator: Any, on_host: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
    if not (_is_wide(args) or _is_wide(list(kwargs.values()))):
        return kernel(*args, **kwargs)
    leaves = tree_flatten((args, kwargs))[0]
    tensors = [x for x in leaves if torch.is_tensor(x) and x.device.type == "npu"]
    if not tensors:
        return kernel(*args, **kwargs)
    copies = {id(x): x.cpu() for x in tensors}
    there, named = tree_map(lambda x: copies.get(id(x), x), (args, kwargs))
    result, written = on_host(*there, **named), {}
    for position, argument in enumerate(operator._schema.arguments):
        is_written = argument.alias_info and argument.alias_info.is_write
        if is_written or argument.name.startswith("running_"):  # A batch norm does not declare it.
            given = args[position] if position < len(args) else kwargs.get(argument.name)
            for x in (x for x in tree_flatten(given)[0] if id(x) in copies):
                copy = copies[id(x)]
                written[id(copy)] = (x if x.shape == copy.shape else x.resize_(copy.shape)).copy_(
                    copy
                )

    def back(x: Any) -> Any:
        if id(x) in written:
            return written[id(x)]
        return x.to(tensors[0].device) if torch.is_tensor(x) else x

    return tree_map(back, result)


def _cast(x: Any, dtype: Any, *args: Any, **kwargs: Any) -> Any:
    """torch_npu narrows only a cast that names no device."""
    with torch._C.DisableTorchFunction():
        return torch.ops.aten.to.device(x, x.device, dtype, *args, **kwargs)


@_fix("float64")
def _fix_float64() -> None:
    """Every digit is kept: what the chip may reject goes through the host."""
    for key in "PrivateUse1", "AutogradPrivateUse1":
        _set_kernel("to.dtype", _cast, key)
    dispatcher: Any = torch._C
    for full_name in dispatcher._dispatch_get_registrations_for_dispatch_key("PrivateUse1"):
        library, _, name = full_name.partition("::")
        base, _, overload = name.partition(".")
        stand_in = _matmul_backward if name == "matmul_backward" else None
        on_host = stand_in or dispatcher._dispatch_has_computed_kernel_for_dispatch_key(
            full_name, "CPU"
        )
        if library != "aten" or not on_host or base.rstrip("_") in _KEPT_ON_DEVICE:
            continue
        operator = getattr(getattr(torch.ops.aten, base), overload or "default")
        is_factory = any(each.name == "device" for each in operator._schema.arguments)
        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        if not (is_factory or is_random or operator.is_view):
            _around_kernel(name, functools.partial(_wide_on_host, operator, stand_in or operator))
