"""CUDA graphs on an NPU and on a CPU."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten

from .host import _runtime
from .lookup import _provides
from .selection import _ON_NPU, DEVICE
from .signatures import _with_parameters


class _HostGraph(TorchDispatchMode):
    """Records operators, and replays them on the same tensors. Capturing changes no input."""

    capturing = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._steps: list[tuple[Any, Any, Any, Any]] = []
        self._overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        for position, parameter in enumerate(func._schema.arguments):
            if parameter.alias_info and parameter.alias_info.is_write:
                value = args[position] if position < len(args) else kwargs.get(parameter.name)
                self._overwritten += [(tensor, tensor.clone()) for tensor in _tensors_in(value)]
        result = func(*args, **kwargs)
        if torch.Tag.inplace_view not in func.tags:
            self._steps.append((func, args, kwargs, result))
        return result

    def capture_begin(self, *args: Any, **kwargs: Any) -> None:
        _HostGraph.capturing = True
        self.__enter__()  # type: ignore[no-untyped-call]

    def capture_end(self) -> None:
        _HostGraph.capturing = False
        self.__exit__(None, None, None)  # type: ignore[no-untyped-call]
        while self._overwritten:
            tensor, earlier = self._overwritten.pop()
            if tensor.shape == earlier.shape:
                tensor.data.copy_(earlier)

    @torch.inference_mode()
    def replay(self) -> None:
        for func, args, kwargs, result in self._steps:
            for kept, new in zip(_tensors_in(result), _tensors_in(func(*args, **kwargs))):  # noqa: B905
                if kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)

    def reset(self) -> None:
        self._steps.clear()

    def pool(self) -> None:
        return None


def _tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_flatten(value)[0] if torch.is_tensor(leaf)]


@contextlib.contextmanager
def _capture_on_host(cuda_graph: _HostGraph, *args: Any, **kwargs: Any) -> Iterator[None]:
    cuda_graph.capture_begin()
    try:
        yield
    finally:
        cuda_graph.capture_end()


@_provides("CUDAGraph", "graph", "is_current_stream_capturing")
def _from_graphs(name: str) -> Any:
    if DEVICE == "cpu":
        on_host = {"CUDAGraph": _HostGraph, "graph": _capture_on_host}
        return on_host.get(name, lambda: _HostGraph.capturing)
    if _ON_NPU and name == "CUDAGraph":
        return _with_parameters(_runtime.NPUGraph, "keep_graph=")
    if _ON_NPU and name == "graph":
        checks = "enable_annotations= check_input_liveness="
        parameters = f"cuda_graph=npu_graph pool stream capture_error_mode {checks}"
        return _with_parameters(_runtime.graph, parameters)
    return getattr(_runtime, name)
