"""Lets one program run on an Ascend NPU, on a CUDA GPU and on a CPU. Written by npuport.

It replaces torch.cuda: `npu_compat.synchronize()`, `npu_compat.Stream` and the like are
torch.npu's on an NPU, torch.cuda's own on a GPU, and plain replacements on a CPU. It needs torch
2.1 or later, and torch_npu on an NPU. Set NPU_COMPAT_DEVICE to npu, cuda or cpu to choose the
device yourself. It holds what this project uses; `npuport review` adds any other name that you use.
"""

from __future__ import annotations

from typing import Any

from .compat.activations import GELU, gelu
from .compat.capabilities import compile, fork_rng, get_device_capability, get_device_properties
from .compat.data_parallel import (
    DataParallel,
    data_parallel,
    gather,
    parallel_apply,
    replicate,
    scatter,
)
from .compat.distributed import all_reduce, get_backend, is_nccl_available, reduce
from .compat.dtypes import get_type_name, indexable, narrow, rotate, set_default_tensor_type
from .compat.extensions import _from_builder  # noqa: F401
from .compat.fused_attention import fused_scores
from .compat.fusion import fused_rms_norm, fused_rotary, fused_swiglu
from .compat.graphs import _from_graphs  # noqa: F401
from .compat.lookup import _PROVIDERS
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
    channels_last,
    channels_last_3d,
    cuda_or_cpu,
    get_device,
    get_function,
    on_accelerator,
    on_device,
    pin_memory,
    record_stream,
    to_device,
    unless_cpu,
)
from .compat.profiling import nvtx
from .compat.selection import (
    ACCELERATOR,
    BACKEND,
    DEVICE,
    VISIBLE_DEVICES,
    get_error_text,
    is_available,
)
from .compat.triton_library import _find_libdevice  # noqa: F401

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
    "channels_last",
    "channels_last_3d",
    "compile",
    "cuda_or_cpu",
    "custom_bwd",
    "custom_fwd",
    "data_parallel",
    "fork_rng",
    "fused_rms_norm",
    "fused_rotary",
    "fused_scores",
    "fused_swiglu",
    "gather",
    "gelu",
    "get_autocast_gpu_dtype",
    "get_backend",
    "get_device",
    "get_device_capability",
    "get_device_properties",
    "get_error_text",
    "get_function",
    "get_type_name",
    "indexable",
    "is_autocast_enabled",
    "is_available",
    "is_nccl_available",
    "narrow",
    "nvtx",
    "on_accelerator",
    "on_device",
    "parallel_apply",
    "pin_memory",
    "record_stream",
    "reduce",
    "replicate",
    "rotate",
    "scatter",
    "set_default_tensor_type",
    "to_device",
    "unless_cpu",
]


def __getattr__(name: str) -> Any:
    provider = _PROVIDERS.get(name, _PROVIDERS.get("*"))
    if provider is None or name.startswith("__"):
        raise AttributeError(
            f"{__name__} has no {name!r}; if it should, run `npuport review` again"
        )
    return provider(name)
