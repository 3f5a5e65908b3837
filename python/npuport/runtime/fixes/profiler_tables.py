"""torch_npu's profiler has no tables, so a project that reads them keeps torch's."""

from __future__ import annotations

import torch

from ..compat.lookup import _provides
from .switch import _fix


@_fix("profiler-tables")
def _fix_profiler_tables() -> None:
    names = "profile", "schedule", "tensorboard_trace_handler", "ProfilerActivity"
    _provides(*names)(lambda name: getattr(torch.profiler, name))
