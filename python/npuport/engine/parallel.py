"""Tensor parallelism: each rank keeps some of the heads and some of the MLP's channels."""

import os

import torch
import torch.distributed as dist
from torch import nn

from npuport.engine.architectures import Blueprint
from npuport.errors import UsageError

# Which axis of a weight is split. The ranks' results are summed after those split on axis 1.
_SPLIT_AXES = {
    **dict.fromkeys(("q_proj", "k_proj", "v_proj", "gate_proj", "up_proj"), 0),
    **dict.fromkeys(("qkv_proj", "gate_up_proj"), 0),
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


def split_weights(blueprint: Blueprint, group: dist.ProcessGroup) -> None:
    """Replace the projections' parameters with this rank's shares."""
    rank, size = group.rank(), group.size()
    layers = blueprint.decoder.layers[: blueprint.layers]
    if blueprint.key_heads % size != 0:
        raise UsageError(f"{size} ranks cannot share the model's {blueprint.key_heads} key heads")
    if (channels := layers[0].mlp.down_proj.weight.size(1)) < size:
        raise UsageError(f"{size} ranks cannot share a layer of {channels} channels")
    queries, keys = (n * blueprint.head_width for n in (blueprint.heads, blueprint.key_heads))
    stacked = {"qkv_proj": [queries, keys, keys], "gate_up_proj": [channels, channels]}

    def share(tensor: torch.Tensor, kind: str) -> nn.Parameter:
        axis = _SPLIT_AXES[kind]
        parts = tensor.detach().split(stacked.get(kind, tensor.size(axis)), axis)
        own = torch.cat([part.tensor_split(size, axis)[rank] for part in parts], axis)
        return nn.Parameter(own.contiguous(), tensor.requires_grad)

    for name, module in layers.named_modules():
        if (kind := name.rpartition(".")[2]) not in _SPLIT_AXES:
            continue
        module.weight = share(module.weight, kind)
        module.out_features, module.in_features = module.weight.shape
        if module.bias is not None and _SPLIT_AXES[kind] == 0:
            module.bias = share(module.bias, kind)
        elif module.bias is not None and rank != 0:
            module.bias = nn.Parameter(torch.zeros_like(module.bias), module.bias.requires_grad)
    blueprint.group = group
