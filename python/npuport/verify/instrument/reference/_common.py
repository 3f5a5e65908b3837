"""Helpers that the reference implementations share."""

import functools
from typing import Any

import torch
from torch.overrides import handle_torch_function, has_torch_function

from ..patching import Function
from ..shim_state import tensors_among


def kernel(function: Function) -> Function:
    """Make a function one call to the function modes, as a CUDA kernel is to a graph."""

    @functools.wraps(function)
    def launch(*args: Any, **kwargs: Any) -> Any:
        tensors = tuple(tensors_among((*args, *kwargs.values())))
        if has_torch_function(tensors):
            return handle_torch_function(launch, tensors, *args, **kwargs)
        with torch._C.DisableTorchFunction(), torch.autocast("cpu", enabled=False):
            return function(*args, **kwargs)

    vars(launch)["is_kernel"] = True
    return launch


def attend(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float | None,
    bias: torch.Tensor,
    softcap: float = 0.0,
) -> torch.Tensor:
    """One sequence, as (tokens, heads, size). `bias` is -inf where a query may not look."""
    group = q.shape[1] // k.shape[1]
    bias = bias.expand(q.shape[1], len(q), len(k))
    heads = []
    for head in range(q.shape[1]):
        scores = q[:, head].float() @ k[:, head // group].float().T
        scores = scores / q.shape[-1] ** 0.5 if scale is None else scores * scale
        if softcap:
            scores = (scores / softcap).tanh() * softcap
        sighted = (bias[head] > -torch.inf).any(1, keepdim=True)
        weights = (scores + bias[head]).where(sighted, 0).softmax(1) * sighted
        heads.append(weights @ v[:, head // group].float())
    return torch.stack(heads, 1).to(q.dtype)


def allowing(allowed: torch.Tensor) -> torch.Tensor:
    return torch.zeros(allowed.shape, dtype=torch.float32).masked_fill(~allowed, -torch.inf)


def normalise(x: torch.Tensor, rank: int, gain: Any, bias: Any, eps: float, rms: bool) -> Any:
    """A layer norm or an RMS norm over the last `rank` axes, in float32."""
    axes = tuple(range(x.dim() - rank, x.dim()))
    y = x.float() if rms else x.float() - x.float().mean(axes, keepdim=True)
    y = y / ((y * y).mean(axes, keepdim=True) + eps).sqrt()
    y = y if gain is None else y * gain
    return y if bias is None else y + bias


def autocast_or(dtype: torch.dtype) -> torch.dtype:
    return torch.get_autocast_dtype("cuda") if torch.is_autocast_enabled("cuda") else dtype
