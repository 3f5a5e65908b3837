"""Distributed backends and float64 reductions."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from .selection import _ON_NPU, BACKEND, DEVICE


def get_backend(backend: Any) -> Any:
    """This host's counterpart of "nccl", or of a list such as "cpu:gloo,cuda:nccl"."""
    if DEVICE == "cuda" or not isinstance(backend, str) or "nccl" not in backend.lower():
        return backend
    return backend.lower().replace("cuda:", "npu:").replace("nccl", "hccl") if _ON_NPU else "gloo"


def is_nccl_available() -> bool:
    return DEVICE != "cpu" and bool(dist.is_backend_available(BACKEND))


def all_reduce(tensor: Any, op: Any = None, group: Any = None, async_op: bool = False) -> Any:
    """dist.all_reduce, for float64 on an NPU too."""
    op = dist.ReduceOp.SUM if op is None else op
    if tensor.dtype != torch.float64 or tensor.device.type != "npu":
        return dist.all_reduce(tensor, op, group, async_op)
    return _reduce_on_host(tensor, op, group, async_op, keep=True)


def reduce(tensor: Any, dst: int, op: Any = None, group: Any = None, async_op: bool = False) -> Any:
    """dist.reduce, for float64 on an NPU too."""
    op = dist.ReduceOp.SUM if op is None else op
    if tensor.dtype != torch.float64 or tensor.device.type != "npu":
        return dist.reduce(tensor, dst, op, group, async_op)
    return _reduce_on_host(tensor, op, group, async_op, keep=dist.get_rank() == dst)


def _reduce_on_host(tensor: Any, op: Any, group: Any, async_op: bool, keep: bool) -> Any:
    """HCCL cannot add float64, but it can carry the same bits as int64."""
    names = {"SUM": "sum", "AVG": "mean", "PRODUCT": "prod", "MIN": "amin", "MAX": "amax"}
    methods = [method for name, method in names.items() if op == getattr(dist.ReduceOp, name)]
    if not methods:
        raise ValueError(f"cannot reduce float64 by {op}")
    bits = tensor.detach().cpu().reshape(-1).view(torch.int64).to(tensor.device)
    gathered = [torch.empty_like(bits) for _ in range(dist.get_world_size(group))]
    work = dist.all_gather(gathered, bits, group, async_op=True)
    work.wait()
    if keep:
        values = torch.stack([part.cpu() for part in gathered]).view(torch.float64)
        tensor.detach().copy_(getattr(values, methods[0])(0).view(tensor.shape))
    return work if async_op else None
