"""torch_npu's functions and classes, with the parameters of torch.cuda's."""

from __future__ import annotations

import functools
from typing import Any

import torch

from .host import _runtime
from .lookup import _provides
from .selection import _ON_NPU


@functools.lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def _with_parameters(target: Any, parameters: str) -> Any:
    """`target`, taking CUDA's `parameters` in CUDA's order.

    `a=b` is passed on as `b`. `a=` changes no result, and is dropped. `a=!` raises if it is true.
    """
    names = {word.split("=")[0]: word.split("=")[-1] for word in parameters.split()}

    def translate(args: Any, kwargs: Any) -> dict[str, Any]:
        if len(args) > len(names):
            raise TypeError(f"{target.__name__} takes at most {len(names)} positional arguments")
        given = dict(**dict(zip(names, args)), **kwargs)  # noqa: B905
        for name, value in given.items():
            if names.get(name) == "!" and value:
                raise NotImplementedError(f"{target.__name__}: `{name}` needs CUDA")
        return {names.get(k, k): v for k, v in given.items() if names.get(k) not in ("", "!")}

    if not isinstance(target, type):
        return lambda *args, **kwargs: target(**translate(args, kwargs))

    def make(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if cls is translated:
            return target(**translate(args, kwargs))
        return type(target).__call__(cls, *args, **kwargs)

    def is_instance(cls: Any, value: Any) -> bool:
        return isinstance(value, target) if cls is translated else cls in type(value).__mro__

    # It makes torch_npu's own objects, and still serves in `isinstance` and as a base.
    meta = type("Meta", (type(target),), {"__call__": make, "__instancecheck__": is_instance})
    translated = meta(target.__name__, (target,), {})
    return translated


@_provides("_DeviceGuard")
def _device_by_index(name: str) -> Any:
    return lambda index: _runtime.device(index)


@_provides("get_device_name", "can_device_access_peer", "memory_snapshot", "Event", "StreamContext")
def _from_runtime_with_other_parameters(name: str) -> Any:
    parameters = {
        "get_device_name": "device=device_name",
        "can_device_access_peer": "device=device_id peer_device=peer_device_id",
        "memory_snapshot": "mempool_id include_traces=",
        "Event": "enable_timing blocking interprocess external=!",
        "StreamContext": "stream=stream_ctx",
    }
    found = getattr(_runtime, name)
    return _with_parameters(found, parameters[name]) if _ON_NPU else found


@_provides("OutOfMemoryError")
def _from_cuda(name: str) -> Any:
    return getattr(torch.cuda, name)
