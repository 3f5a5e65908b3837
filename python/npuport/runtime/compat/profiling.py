"""NVTX ranges and the profiler."""

from __future__ import annotations

import contextlib
import importlib
import types
from collections.abc import Iterator
from typing import Any

import torch

from .host import _constant, _runtime
from .lookup import _provides
from .selection import _ON_NPU, DEVICE
from .signatures import _with_parameters


def _find_nvtx() -> Any:
    if DEVICE == "cuda":
        return torch.cuda.nvtx
    parameters = {
        **dict.fromkeys(("range_push", "range_start", "mark"), "msg=message"),
        "range_end": "range_id",
        "range_pop": "",
    }
    mstx = getattr(_runtime, "mstx", None)  # A CPU has none, nor has an early torch_npu.
    marks: Any = types.SimpleNamespace()
    for name, words in parameters.items():
        own = getattr(mstx, name, None)
        setattr(marks, name, _with_parameters(own, words) if own else _constant(0))

    @contextlib.contextmanager
    def mark_range(msg: str, *args: Any, **kwargs: Any) -> Iterator[None]:
        marks.range_push(msg.format(*args, **kwargs))
        try:
            yield
        finally:
            marks.range_pop()

    marks.range = mark_range
    return marks


nvtx = _find_nvtx()


@_provides(
    "nvtx_range_push",
    "nvtx_range_pop",
    "nvtx_range_start",
    "nvtx_range_end",
    "nvtx_mark",
    "nvtx_range",
)
def _from_nvtx(name: str) -> Any:
    return getattr(nvtx, name[len("nvtx_") :])


@_provides("profile", "schedule", "tensorboard_trace_handler", "ProfilerActivity")
def _from_profiler(name: str) -> Any:
    found = getattr(importlib.import_module(f"torch{'_npu' * _ON_NPU}.profiler"), name)
    if not _ON_NPU or name == "schedule":
        return found
    if name == "ProfilerActivity":
        return types.SimpleNamespace(CPU=found.CPU, CUDA=found.NPU)
    if name == "profile":
        return _with_parameters(found, "acc_events= post_processing_timeout_s=")
    return _with_parameters(found, "dir_name worker_name use_gzip= use_python_export=")
