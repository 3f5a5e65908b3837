"""NVTX ranges and the profiler."""

from __future__ import annotations

import contextlib
import importlib
import types
from collections.abc import Iterator
from typing import Any

import torch

from .host import _constant
from .selection import _ON_NPU, DEVICE, _runtime


def _find_nvtx() -> Any:
    if DEVICE == "cuda":
        return torch.cuda.nvtx
    names = ("range_push", "range_pop", "range_start", "range_end", "mark")
    marks: Any = types.SimpleNamespace(
        **{name: getattr(_runtime.mstx, name) if _ON_NPU else _constant(0) for name in names}
    )

    @contextlib.contextmanager
    def mark_range(message: str, *args: Any, **kwargs: Any) -> Iterator[None]:
        marks.range_push(message.format(*args, **kwargs))
        try:
            yield
        finally:
            marks.range_pop()

    marks.range = mark_range
    return marks


nvtx = _find_nvtx()


def _from_profiler(name: str) -> Any:
    found = getattr(importlib.import_module(f"torch{'_npu' * _ON_NPU}.profiler"), name)
    if _ON_NPU and name == "ProfilerActivity":
        return types.SimpleNamespace(CPU=found.CPU, CUDA=found.NPU)
    return found
