"""The ways in which one OpInfo sample is called. Each gives the values to compare."""

from collections.abc import Callable
from typing import Any

import torch
from torch.testing._internal.opinfo.core import OpInfo, SampleInput
from torch.utils._pytree import tree_leaves, tree_map_only

Move = Callable[[Any], Any]
Call = Callable[[OpInfo, SampleInput, Move], list[Any]]

_FILLER = 3


def mover(device: str, dtypes: dict[torch.dtype, torch.dtype] | None = None) -> Move:
    """Copies an argument to a device, with its strides and its offset, and changes `dtypes`."""
    changed = dtypes or {}

    def move(value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return changed.get(value, value)
        if not isinstance(value, torch.Tensor):
            return (
                device if isinstance(value, str | torch.device) and str(value) == "cpu" else value
            )
        tensor, dtype = value.detach(), changed.get(value.dtype, value.dtype)
        if tensor.layout == torch.strided:
            count = tensor.untyped_storage().nbytes() // tensor.element_size()
            storage = tensor.as_strided((count,), (1,), 0).to(device, dtype, copy=True)
            copy = storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        else:
            copy = tensor.to(device, dtype, copy=True)
        return copy.detach().requires_grad_(value.requires_grad)

    return move


def arguments(op: OpInfo, sample: SampleInput, move: Move) -> tuple[list[Any], dict[str, Any]]:
    moved = sample.transform(move)
    # torch wants this one's indices on the host, whatever the device.
    args = sample.args if op.name == "tensor_split" else moved.args
    kwargs = {key: move(value) if key == "device" else value for key, value in moved.kwargs.items()}
    if op.is_factory_function:
        kwargs["device"] = move("cpu")
    return [moved.input, *args], kwargs


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _spread(tensor: torch.Tensor) -> torch.Tensor:
    """The same values as every other element of a larger tensor, in reverse order of strides."""
    if tensor.layout != torch.strided:
        return tensor
    room = torch.full((*reversed(tensor.shape), 2), _FILLER, dtype=tensor.dtype)
    view = room[..., 1].permute(tuple(reversed(range(tensor.dim()))))
    return view.copy_(tensor.detach()).detach().requires_grad_(tensor.requires_grad)


def _dense(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)


def _gaps(view: torch.Tensor) -> torch.Tensor:
    """What lies between the elements of a tensor from `_spread`, which shows a stray write."""
    return view.as_strided((view.numel(),), (2,), 0)


def plain(op: OpInfo, sample: SampleInput, move: Move) -> list[Any]:
    """The results, then the gradients of the inputs that want one."""
    args, kwargs = arguments(op, sample, move)
    result = op(*args, **kwargs)
    inputs = [tensor for tensor in _tensors((args, kwargs)) if tensor.requires_grad]
    outputs = [out for out in _tensors(sample.output_process_fn_grad(result)) if out.requires_grad]
    if not inputs or not outputs:
        return [result]
    # Eighths, which every dtype holds exactly.
    source = torch.Generator().manual_seed(0)
    weights = [torch.randint(-8, 9, out.shape, generator=source) / 8 for out in outputs]
    weights = [w.to(out.dtype).to(out.device) for w, out in zip(weights, outputs, strict=True)]
    return [result, torch.autograd.grad(outputs, inputs, weights, materialize_grads=True)]


def strided(op: OpInfo, sample: SampleInput, move: Move) -> list[Any]:
    return plain(op, sample.transform(lambda v: _spread(v) if torch.is_tensor(v) else v), move)


def into_out(op: OpInfo, sample: SampleInput, move: Move) -> list[Any]:
    """Into strided tensors, given as `out`."""
    if not op.supports_out:
        return []
    with torch.no_grad():
        args, kwargs = arguments(op, sample, mover("cpu"))
        result = op(*args, **kwargs)
        out = tree_map_only(torch.Tensor, lambda t: move(_spread(torch.ones_like(t))), result)
        before = [(tensor.stride(), _gaps(tensor)) for tensor in _tensors(out)]
        # Some CPU kernels ignore an output's strides, and tril then writes past its end.
        is_reference = move("cpu") == "cpu"
        given = tree_map_only(torch.Tensor, _dense, out) if is_reference else out
        args, kwargs = arguments(op, sample, move)
        op(*args, **kwargs, out=tuple(given) if isinstance(given, tuple) else given)
        if is_reference:
            for tensor, value in zip(_tensors(out), _tensors(given), strict=True):
                tensor.copy_(value)
    # An operator may lay its output out anew. That output has no gaps any more.
    return [
        (tensor, gaps if tensor.stride() == strides else torch.full_like(gaps.cpu(), _FILLER))
        for tensor, (strides, gaps) in zip(_tensors(out), before, strict=True)
    ]


def in_place(op: OpInfo, sample: SampleInput, move: Move) -> list[Any]:
    """In place, on a strided tensor."""
    if op.inplace_variant is None or sample.broadcasts_input or not torch.is_tensor(sample.input):
        return []
    with torch.no_grad():
        args, kwargs = arguments(op, sample, move)
        target = move(_spread(sample.input)).detach()
        memory = _gaps(target)
        op.inplace_variant(target, *args[1:], **kwargs)
    return [target, memory]


CALLS: tuple[Call, ...] = (plain, strided, into_out, in_place)
