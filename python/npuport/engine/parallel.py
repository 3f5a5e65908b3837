"""Tensor parallelism: each rank keeps some of the heads and some of the MLP's channels."""

import os

import torch
import torch.distributed as dist
from torch import nn

from npuport.errors import UsageError

# Which axis of a weight is split. The ranks' results are summed after those split on axis 1.
_SPLIT_AXES = {
    **dict.fromkeys(("q_proj", "k_proj", "v_proj", "gate_proj", "up_proj"), 0),
    **dict.fromkeys(("o_proj", "down_proj"), 1),
}
_was_set_up = False


def has_npu() -> bool:
    return hasattr(torch, "npu") and torch.npu.is_available()


def setup_model_parallel() -> tuple[int, int]:
    """Join the ranks that torchrun started, and give (local_rank, world_size).

    It selects this rank's NPU, and seeds all ranks alike, so that they sample the same tokens.
    From then on `accelerate` splits a model among the ranks. Without torchrun it gives (0, 1).
    """
    global _was_set_up
    local_rank = int(os.environ.get("LOCAL_RANK", "0"))
    if has_npu():
        torch.get_device_module("npu").set_device(local_rank)
    if "WORLD_SIZE" in os.environ and not dist.is_initialized():
        dist.init_process_group("cpu:gloo,npu:hccl" if has_npu() else "gloo")
    if not dist.is_initialized():
        return local_rank, 1
    torch.manual_seed(1)
    _was_set_up = True
    return local_rank, dist.get_world_size()


def default_group() -> dist.ProcessGroup | None:
    return dist.group.WORLD if _was_set_up and dist.is_initialized() else None


def split_weights(layers: nn.Module, key_heads: int, group: dist.ProcessGroup) -> None:
    """Replace the projections' parameters with this rank's shares."""
    rank, size = group.rank(), group.size()
    projections = [
        (module, _SPLIT_AXES[kind])
        for name, module in layers.named_modules()
        if isinstance(module, nn.Linear) and (kind := name.rpartition(".")[2]) in _SPLIT_AXES
    ]
    if key_heads % size != 0:
        raise UsageError(f"{size} ranks cannot share the model's {key_heads} key heads")
    if narrowest := [m.weight.size(axis) for m, axis in projections if m.weight.size(axis) < size]:
        raise UsageError(f"{size} ranks cannot share a layer of {min(narrowest)} channels")

    def share(tensor: torch.Tensor, axis: int) -> nn.Parameter:
        part = tensor.detach().tensor_split(size, axis)[rank]
        return nn.Parameter(part.clone(memory_format=torch.contiguous_format), requires_grad=False)

    for module, axis in projections:
        module.weight = share(module.weight, axis)
        module.out_features, module.in_features = module.weight.shape
        if module.bias is not None and axis == 0:
            module.bias = share(module.bias, 0)
        elif module.bias is not None and rank != 0:
            module.bias = nn.Parameter(torch.zeros_like(module.bias), requires_grad=False)
