"""Lets one program run on an Ascend NPU, on a CUDA GPU and on a CPU. Written by npuport.

It replaces torch.cuda: `npu_compat.synchronize()`, `npu_compat.Stream` and the like are
torch.npu's on an NPU, torch.cuda's own on a GPU, and plain replacements on a CPU. It needs torch,
and torch_npu on an NPU. Set NPU_COMPAT_DEVICE to npu, cuda or cpu to choose the device yourself.
Off CUDA it needs torch 2.4 or later.
"""

from __future__ import annotations

from typing import Any

import torch

from .compat.activations import GELU, gelu
from .compat.capabilities import compile, fork_rng, get_device_capability, get_device_properties
from .compat.distributed import DataParallel, all_reduce, get_backend, is_nccl_available, reduce
from .compat.dtypes import get_type_name, indexable, narrow, rotate, set_default_tensor_type
from .compat.extensions import _builder
from .compat.mixed_precision import (
    GradScaler,
    amp,
    autocast,
    custom_bwd,
    custom_fwd,
    get_autocast_gpu_dtype,
    is_autocast_enabled,
)
from .compat.placement import (
    MAP_LOCATION,
    get_device,
    on_accelerator,
    on_device,
    pin_memory,
    record_stream,
    to_device,
    unless_cpu,
)
from .compat.profiling import _from_profiler, nvtx
from .compat.selection import _ON_NPU, ACCELERATOR, BACKEND, DEVICE, VISIBLE_DEVICES, _runtime

__all__ = [
    "ACCELERATOR",
    "BACKEND",
    "DEVICE",
    "GELU",
    "MAP_LOCATION",
    "VISIBLE_DEVICES",
    "DataParallel",
    "GradScaler",
    "all_reduce",
    "amp",
    "autocast",
    "compile",
    "custom_bwd",
    "custom_fwd",
    "fork_rng",
    "gelu",
    "get_autocast_gpu_dtype",
    "get_backend",
    "get_device",
    "get_device_capability",
    "get_device_properties",
    "get_type_name",
    "indexable",
    "is_autocast_enabled",
    "is_nccl_available",
    "narrow",
    "nvtx",
    "on_accelerator",
    "on_device",
    "pin_memory",
    "record_stream",
    "reduce",
    "rotate",
    "set_default_tensor_type",
    "to_device",
    "unless_cpu",
]


def __getattr__(name: str) -> Any:
    """The rest of torch.cuda's names, and those that would start the device if made at import."""
    if name == "BFLOAT16":
        return torch.float16 if _ON_NPU and not _runtime.is_bf16_supported() else torch.bfloat16
    if name in ("CUDAExtension", "CUDA_HOME", "load_extension", "load_inline"):
        return _builder()[name]
    if name.startswith("nvtx_"):
        return getattr(nvtx, name[len("nvtx_") :])
    if name == "OutOfMemoryError":
        return torch.cuda.OutOfMemoryError
    if name in ("profile", "schedule", "tensorboard_trace_handler", "ProfilerActivity"):
        return _from_profiler(name)
    if DEVICE == "cpu" and name.endswith("Tensor"):
        return getattr(torch, name)
    own_name = "NPUGraph" if _ON_NPU and name == "CUDAGraph" else name
    for owner in (_runtime, getattr(_runtime, "memory", None)):
        if not name.startswith("__") and hasattr(owner, own_name):
            return getattr(owner, own_name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r} on {DEVICE}")
