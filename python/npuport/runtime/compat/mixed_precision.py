"""Automatic mixed precision."""

from __future__ import annotations

import functools
import types
from typing import Any

import torch

from .selection import DEVICE


def autocast(enabled: bool = True, dtype: Any = torch.float16, cache_enabled: bool = True) -> Any:
    return torch.autocast(DEVICE, dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


def is_autocast_enabled() -> bool:
    return torch.is_autocast_enabled() if DEVICE == "cuda" else torch.is_autocast_enabled(DEVICE)


def get_autocast_gpu_dtype() -> torch.dtype:
    if DEVICE == "cuda":
        return torch.get_autocast_gpu_dtype()
    return torch.get_autocast_dtype(DEVICE)


if DEVICE == "cuda":
    GradScaler: Any = torch.cuda.amp.GradScaler
    custom_fwd: Any = torch.cuda.amp.custom_fwd
    custom_bwd: Any = torch.cuda.amp.custom_bwd
else:

    class _GradScaler(torch.amp.GradScaler):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(DEVICE, *args, **kwargs)

    GradScaler = _GradScaler
    custom_fwd = functools.partial(torch.amp.custom_fwd, device_type=DEVICE)
    custom_bwd = functools.partial(torch.amp.custom_bwd, device_type=DEVICE)

amp = types.SimpleNamespace(
    autocast=autocast, GradScaler=GradScaler, custom_fwd=custom_fwd, custom_bwd=custom_bwd
)
