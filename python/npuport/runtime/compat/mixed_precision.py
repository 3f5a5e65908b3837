"""Automatic mixed precision."""

from __future__ import annotations

import functools
import types
from typing import Any

import torch

from .selection import _ON_NPU, ACCELERATOR

_npu: Any = getattr(torch, "npu", None)


def autocast(enabled: bool = True, dtype: Any = torch.float16, cache_enabled: bool = True) -> Any:
    """On a CPU this is CUDA's, as in the original, and so does nothing."""
    return torch.autocast(ACCELERATOR, dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


def is_autocast_enabled() -> bool:
    return bool(_npu.is_autocast_enabled()) if _ON_NPU else torch.is_autocast_enabled()


def get_autocast_gpu_dtype() -> Any:
    return _npu.get_autocast_dtype() if _ON_NPU else torch.get_autocast_gpu_dtype()


if not _ON_NPU:
    GradScaler: Any = torch.cuda.amp.GradScaler
    custom_fwd: Any = torch.cuda.amp.custom_fwd
    custom_bwd: Any = torch.cuda.amp.custom_bwd
elif hasattr(torch.amp, "custom_fwd"):  # torch 2.4 and later

    class _GradScaler(torch.amp.GradScaler):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__("npu", *args, **kwargs)

    GradScaler = _GradScaler
    custom_fwd = functools.partial(torch.amp.custom_fwd, device_type="npu")
    custom_bwd = functools.partial(torch.amp.custom_bwd, device_type="npu")
else:

    class _NpuGradScaler(_npu.amp.GradScaler):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            # Its fifth parameter is `dynamic`, where CUDA's is `enabled`.
            super().__init__(*args[:4], **dict(zip(["enabled"], args[4:])), **kwargs)  # noqa: B905

    GradScaler, custom_fwd, custom_bwd = _NpuGradScaler, _npu.amp.custom_fwd, _npu.amp.custom_bwd

amp = types.SimpleNamespace(
    autocast=autocast, GradScaler=GradScaler, custom_fwd=custom_fwd, custom_bwd=custom_bwd
)
