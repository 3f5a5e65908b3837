"""What torch's `replicate`, `scatter`, `gather` and `parallel_apply` need of several GPUs."""

import importlib
from typing import Any

import torch
from torch.nn.parallel import _functions, comm

from ..patching import Function, patch


def install() -> None:
    @patch(_functions.Broadcast, "apply")
    def broadcast(original: Function, devices: Any, *tensors: torch.Tensor) -> Any:
        return tuple(
            tensor.cuda(device).view_as(tensor) for device in devices for tensor in tensors
        )

    @patch(comm, "broadcast_coalesced")
    def broadcast_buffers(original: Function, tensors: Any, devices: Any, *size: int) -> Any:
        return [[tensor.detach().cuda(device) for tensor in tensors] for device in devices]

    @patch(_functions.Scatter, "apply")
    def scatter(original: Function, devices: Any, sizes: Any, dim: int, whole: torch.Tensor) -> Any:
        parts = torch.split(whole, sizes, dim) if sizes else whole.chunk(len(devices), dim)
        return tuple(part.cuda(device) for part, device in zip(parts, devices, strict=False))

    @patch(_functions.Gather, "apply")
    def gather(original: Function, device: Any, dim: int, *parts: torch.Tensor) -> Any:
        moved = [part.cpu() if device in (-1, "cpu") else part.cuda(device) for part in parts]
        return torch.cat(list(map(torch.atleast_1d, moved)), dim)

    def in_turn(modules: Any, inputs: Any, kwargs_tup: Any = None, devices: Any = None) -> Any:
        """Threads would compute in another order each time."""
        outputs = []
        for turn, (module, given) in enumerate(zip(modules, inputs, strict=True)):
            args = given if isinstance(given, list | tuple) else (given,)
            with torch.cuda.device(devices[turn] if devices else None):
                outputs.append(module(*args, **(kwargs_tup[turn] if kwargs_tup else {})))
        return outputs

    for module in "", ".parallel_apply", ".data_parallel":
        vars(importlib.import_module(f"torch.nn.parallel{module}"))["parallel_apply"] = in_turn
