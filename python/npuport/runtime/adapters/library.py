"""What every adapter needs: a way to be imported, and a way to reject."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from types import ModuleType
from typing import Any

import torch

__all__: list[str] = []

# The SoCs that have the fused operators. npuport fills this in from its table of chips.
_FUSED_SOCS: tuple[str, ...] = ()
# The members of each module that an adapter offers.
_OFFERS: dict[str, dict[str, Any]] = {}


def _runs_on_cuda() -> bool:
    return (os.environ.get("NPU_COMPAT_DEVICE") or "cuda") == "cuda" and torch.cuda.is_available()


def _offer(modules: dict[str, dict[str, Any]], prefer_original: bool | None = None) -> ModuleType:
    """Make a library importable as `npu_ops.LIBRARY`, and return it.

    `modules` has the members of each of its modules, parents first. On CUDA the library itself
    serves instead, if it is installed.
    """
    _OFFERS.update(modules)
    library = next(iter(modules))
    if prefer_original is None:
        prefer_original = _runs_on_cuda()
    original = prefer_original and importlib.util.find_spec(library) is not None
    for path, members in modules.items():
        module = sys.modules[f"{__name__}.{path}"] = ModuleType(f"{__name__}.{path}")
        module.__path__ = []
        vars(module).update({"__getattr__": partial(_original, path)} if original else members)
        parent, _, name = path.rpartition(".")
        if parent:
            setattr(sys.modules[f"{__name__}.{parent}"], name, module)
    return sys.modules[f"{__name__}.{library}"]


def _by_name(*members: Any) -> dict[str, Any]:
    return {member.__name__: member for member in members}


def _original(path: str, name: str) -> Any:
    if name.startswith("__") and name not in ("__version__", "__all__"):
        raise AttributeError(name)
    return getattr(importlib.import_module(path), name)


def _reject(caller: str, **arguments: Any) -> None:
    """Raise if any of these arguments was given, since ignoring it would change the result."""
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor) or value:
            raise NotImplementedError(f"{caller}: `{name}` needs the CUDA library")


@lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def _has_fused_operators(device: torch.device) -> bool:
    """Whether the device has the fused operators that the adapters call."""
    if device.type != "npu":
        return False
    soc = getattr(torch, device.type).get_device_name()
    return any(fnmatchcase(soc, pattern) for pattern in _FUSED_SOCS)


def _is_capturing(device: torch.device) -> bool:
    """Whether a graph is being captured. A CPU has none, nor has an early torch_npu."""
    return bool(getattr(getattr(torch, device.type, None), "is_current_stream_capturing", bool)())


def _autocast_dtype(device: torch.device) -> Any:
    """The dtype that autocast gives on this device; None where it is off."""
    kind = device.type
    if hasattr(torch, "get_autocast_dtype"):  # torch 2.4 and later
        return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
    if kind == "npu":
        npu = getattr(torch, kind)
        return npu.get_autocast_dtype() if npu.is_autocast_enabled() else None
    if kind == "cpu":
        return torch.get_autocast_cpu_dtype() if torch.is_autocast_cpu_enabled() else None
    return torch.get_autocast_gpu_dtype() if torch.is_autocast_enabled() else None


def _default_device() -> str:
    """Where a CUDA library would say "cuda"."""
    npu = getattr(torch, "npu", None)
    found = "npu" if npu and npu.is_available() else "cuda" if torch.cuda.is_available() else "cpu"
    return os.environ.get("NPU_COMPAT_DEVICE") or found
