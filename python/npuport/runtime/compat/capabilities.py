"""Device capabilities, torch.compile and random state."""

from __future__ import annotations

import importlib.metadata
import os
import types
import warnings
from typing import Any

import torch

from .host import _runtime
from .lookup import _provides
from .selection import _ON_NPU, ACCELERATOR, DEVICE


@_provides("BFLOAT16")
def _find_bfloat16(name: str) -> torch.dtype:
    return torch.float16 if _ON_NPU and not _runtime.is_bf16_supported() else torch.bfloat16


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """Off CUDA, that of the first GPU with bfloat16, or of the last without it."""
    if DEVICE == "cuda":
        return torch.cuda.get_device_capability(device)
    return (8, 0) if _runtime.is_bf16_supported() else (7, 0)


def get_device_properties(device: Any = None) -> Any:
    if DEVICE == "cuda":
        return torch.cuda.get_device_properties(device)
    real = _runtime.get_device_properties(device)
    fields = {name: getattr(real, name) for name in dir(real) if not name.startswith("_")}
    fields["major"], fields["minor"] = get_device_capability()
    fields["multi_processor_count"] = fields.get("vector_core_num") or os.cpu_count()
    return types.SimpleNamespace(**fields)


def compile(model: Any = None, **options: Any) -> Any:
    """torch.compile. On an NPU its default backend needs triton-ascend, or nothing is compiled."""
    if _ON_NPU and options.get("backend", "inductor") == "inductor":
        try:
            importlib.metadata.version("triton-ascend")
        except importlib.metadata.PackageNotFoundError:
            warnings.warn("triton-ascend is not installed, so nothing is compiled", stacklevel=1)
            # A compiled module keeps its wrapper, on which the keys of checkpoints depend.
            if not isinstance(model, torch.nn.Module):
                return (lambda function: compile(function)) if model is None else model
            return torch.compile(model, backend="eager")
    return torch.compile(model, **options)


def fork_rng(devices: Any = None, enabled: bool = True) -> Any:
    if DEVICE == "cuda":
        return torch.random.fork_rng(devices, enabled)
    return torch.random.fork_rng(devices if _ON_NPU else [], enabled, device_type=ACCELERATOR)
