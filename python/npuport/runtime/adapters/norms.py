"""The layer and RMS norms of apex and Transformer Engine."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from .library import _autocast_dtype, _has_fused_operators

__all__: list[str] = []


def _normalise(
    x: torch.Tensor,
    shape: Sequence[int],
    weight: torch.Tensor | None,
    bias: torch.Tensor | None,
    eps: float,
    *,
    rms: bool,
) -> torch.Tensor:
    """Unlike torch's own norms, these give the autocast dtype under autocast, and else `x`'s."""
    device = x.device.type
    x = x.to(_autocast_dtype(x.device) or x.dtype)
    weight, bias = (None if part is None else part.to(x.dtype) for part in (weight, bias))
    with torch.autocast(device, enabled=False):
        if not rms:
            return F.layer_norm(x, shape, weight, bias, eps)
        if weight is not None and _has_fused_operators(x.device):
            fused: torch.Tensor = torch.ops.npu.npu_rms_norm(x, weight, eps)[0]
            return fused
        wide = x.float()
        squares = wide.square().mean(tuple(range(-len(shape), 0)), keepdim=True)
        unit = wide * torch.rsqrt(squares + eps)
        return (unit if weight is None else unit * weight).to(x.dtype)
