"""CUDA graphs: capture lists the calls and undoes their effects, and replay makes them again."""

from collections.abc import Callable
from types import TracebackType
from typing import Any

import torch

from ..shim_state import captures, holder, tensors_among


def run(call: Callable[[], Any], inputs: list[torch.Tensor], may_write: bool) -> Any:
    """Make a call on GPU tensors, and add it to the graph that is being captured."""
    return captures[-1].add(call, inputs, may_write) if captures else call()


class CUDAGraph:
    def __init__(self, keep_graph: bool = False) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: list[tuple[Callable[[], Any], list[torch.Tensor], bool]] = []
        self._undo: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}

    def pool(self) -> tuple[int, int]:
        return 0, 0

    def capture_begin(self, *args: object, **kwargs: object) -> None:
        captures.append(self)

    def capture_end(self) -> None:
        captures.pop()
        with torch._C.DisableTorchFunction():
            for storage, saved in self._undo.values():
                storage.copy_(saved)
        self._undo = {}

    def add(self, call: Callable[[], Any], inputs: list[torch.Tensor], may_write: bool) -> Any:
        storages = {id(storage): storage for storage in map(holder, inputs)}
        if may_write:
            for key in storages.keys() - self._undo.keys():
                self._undo[key] = storages[key], storages[key].clone()
        result = call()
        outputs = list(tensors_among([result]))
        fresh = any(id(holder(output)) not in storages for output in outputs)
        if may_write or fresh:
            self._calls.append((call, outputs, fresh))
        return result

    def replay(self) -> None:
        with torch._C.DisableTorchFunction(), torch.inference_mode():
            for call, outputs, fresh in self._calls:
                result = call()
                if fresh:
                    for output, new in zip(outputs, tensors_among([result]), strict=True):
                        output.copy_(new)


class Capture:
    """`torch.cuda.graph`."""

    def __init__(self, cuda_graph: CUDAGraph, *args: object, **kwargs: object) -> None:
        self._graph = cuda_graph

    def __enter__(self) -> None:
        self._graph.capture_begin()

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._graph.capture_end()
