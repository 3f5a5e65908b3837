"""What the CUDA shim knows and the recorder asks: each storage's GPU, and the captures under way.

The mark is on the storage, so that views, parameters and `.data` share it, as they share a device.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import torch

_MARK = "_shim_device"

captures: list[Any] = []
"""The graphs that are being captured, the innermost last."""


def capturing() -> bool:
    return bool(captures)


def holder(item: Any) -> Any:
    """What carries the mark of a tensor or a storage. Call it with torch functions disabled."""
    if not isinstance(item, torch.Tensor):
        return getattr(item, "_untyped_storage", item)
    try:
        return item.untyped_storage()
    except (NotImplementedError, RuntimeError):  # sparse and batched tensors have none
        return item


def device_index(item: Any) -> int | None:
    """The GPU that a tensor or a storage is on, or None for the host."""
    with torch._C.DisableTorchFunction():
        return getattr(holder(item), _MARK, None)


def mark(item: Any, index: int) -> None:
    with torch._C.DisableTorchFunction():
        setattr(holder(item), _MARK, index)


def tensors_among(items: Iterable[object]) -> Iterator[torch.Tensor]:
    for item in items:
        if isinstance(item, torch.Tensor):
            yield item
        elif isinstance(item, list | tuple) and item and not isinstance(item[0], int | float):
            yield from tensors_among(item)
