"""DataParallel, and the functions of torch.nn.parallel that it is made of."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from .placement import get_device
from .selection import _ON_NPU, DEVICE


class _SingleDevice(torch.nn.DataParallel):  # type: ignore[type-arg]
    """DataParallel on one NPU. It splits a batch as torch's does, and runs the parts in turn."""

    def __init__(
        self, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        torch.nn.Module.__init__(self)
        named = range(getattr(torch, DEVICE).device_count()) if device_ids is None else device_ids
        devices = [torch.device(get_device(device)) for device in named]
        self.module, self.dim, self.src_device_obj = module.to(devices[0]), dim, devices[0]
        self.device_ids = [device.index or 0 for device in devices]
        self.output_device = self.device_ids[0]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        leaves, structure = tree_flatten((args, kwargs))
        leaves = [x.to(self.src_device_obj) if torch.is_tensor(x) else x for x in leaves]
        count = len(self.device_ids)
        if count == 1:
            args, kwargs = tree_unflatten(leaves, structure)
            return self.module(*args, **kwargs)
        parts = _scatter((args, kwargs), [self.src_device_obj] * count, self.dim)
        # The first replica has the module's own buffers, so it alone updates a running mean.
        replicas = [self._replica(copy_buffers=turn > 0) for turn in range(len(parts))]
        outputs = [self._call(replicas[turn], *part) for turn, part in enumerate(parts)]
        return _gather(outputs, self.src_device_obj, self.dim)

    def _replica(self, copy_buffers: bool) -> dict[Any, dict[str, Any]]:
        """The attributes that each module has for one part of the batch."""
        replica = {}
        for module in self.module.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                buffers = {
                    name: buffer.clone() if copy_buffers and buffer is not None else buffer
                    for name, buffer in module._buffers.items()
                }
                replica[module] = dict(vars(module), _buffers=buffers)
        return replica

    def _call(self, replica: dict[Any, dict[str, Any]], args: Any, kwargs: Any) -> Any:
        kept = {module: vars(module) for module in replica}
        try:
            for module, attributes in replica.items():
                object.__setattr__(module, "__dict__", attributes)
            return self.module(*args, **kwargs)
        finally:
            for module, attributes in kept.items():
                object.__setattr__(module, "__dict__", attributes)


def _scatter(inputs: Any, target_gpus: Any, dim: int = 0) -> Any:
    leaves, structure = tree_flatten(inputs)
    devices = [get_device(device) for device in target_gpus]
    columns = [
        [part.to(devices[n], copy=True) for n, part in enumerate(x.chunk(len(devices), dim))]
        if torch.is_tensor(x) and x.dim()
        else [x] * len(devices)
        for x in leaves
    ]
    rows = zip(*columns) if columns else [()] * len(devices)  # noqa: B905
    parts = [tree_unflatten(list(row), structure) for row in rows]
    return tuple(parts) if torch.is_tensor(inputs) else parts


def _gather(outputs: Any, target_device: Any, dim: int = 0) -> Any:
    def at(key: Any) -> Any:
        return _gather([each[key] for each in outputs], target_device, dim)

    first = outputs[0]
    if torch.is_tensor(first):
        moved = [each.to(get_device(target_device)) for each in outputs]
        return torch.cat(moved, dim) if first.dim() else torch.stack(moved)
    if isinstance(first, dict):
        return type(first)((key, at(key)) for key in first)
    if isinstance(first, (list, tuple)):
        items = map(at, range(len(first)))
        return type(first)(*items) if hasattr(first, "_fields") else type(first)(items)
    return first


def _replicate(network: Any, devices: Any, detach: bool = False) -> list[Any]:
    """A copy for each device, whose gradients flow to the network's own parameters."""

    def copy_to(device: Any) -> Any:
        tensors = (*network.parameters(), *network.buffers())
        moved = {id(x): (x.detach() if detach else x).to(device).view_as(x) for x in tensors}
        copies = {module: module._replicate_for_data_parallel() for module in network.modules()}
        for module, copy in copies.items():
            copy._modules = {name: copies.get(child) for name, child in module._modules.items()}
            copy._buffers = {name: moved.get(id(x)) for name, x in module._buffers.items()}
            for name, x in module._parameters.items():
                setattr(copy, name, moved.get(id(x)))
        return copies[network]

    return [copy_to(get_device(device)) for device in devices]


def _parallel_apply(
    modules: Any, inputs: Any, kwargs_tup: Any = None, devices: Any = None
) -> list[Any]:
    """In turn, from one thread. The devices still work at once, since a launch does not wait."""
    if len(modules) != len(inputs):
        raise AssertionError(f"{len(modules)} modules cannot take {len(inputs)} inputs")
    outputs = []
    for turn, module in enumerate(modules):
        args = inputs[turn] if isinstance(inputs[turn], (list, tuple)) else (inputs[turn],)
        found = (x.device for x in tree_flatten(args)[0] if torch.is_tensor(x) and not x.is_cpu)
        device = devices[turn] if devices and devices[turn] is not None else next(found, "cuda")
        with getattr(torch, DEVICE).device(get_device(device)):
            outputs.append(module(*args, **(kwargs_tup[turn] if kwargs_tup else {})))
    return outputs


def _data_parallel(
    module: Any,
    inputs: Any,
    device_ids: Any = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: Any = None,
) -> Any:
    args = inputs if isinstance(inputs, tuple) else () if inputs is None else (inputs,)
    output = _SingleDevice(module, device_ids, dim=dim)(*args, **(module_kwargs or {}))
    if output_device is None:
        return output
    return tree_map_only(torch.Tensor, lambda x: x.to(get_device(output_device)), output)


DataParallel: Any = _SingleDevice if _ON_NPU else torch.nn.DataParallel
data_parallel: Any = _data_parallel if _ON_NPU else torch.nn.parallel.data_parallel
gather: Any = _gather if _ON_NPU else torch.nn.parallel.gather
parallel_apply: Any = _parallel_apply if _ON_NPU else torch.nn.parallel.parallel_apply
replicate: Any = _replicate if _ON_NPU else torch.nn.parallel.replicate
scatter: Any = _scatter if _ON_NPU else torch.nn.parallel.scatter
