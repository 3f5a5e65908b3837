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
    soc = torch.get_device_module(device).get_device_name()
    return any(fnmatchcase(soc, pattern) for pattern in _FUSED_SOCS)
